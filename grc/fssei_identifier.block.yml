id: fssei_identifier
label: FS-SEI Identifier
category: '[FS-SEI]/Stages'
flags: [python]

parameters:
-   id: model
    label: Gallery
    dtype: file_open
-   id: false_accept
    label: False Accept
    dtype: real
    default: '0.01'
-   id: compute
    label: Compute
    dtype: enum
    default: "'auto'"
    options: ["'auto'", "'cpu'", "'cuda'"]
    option_labels: ['Auto', 'CPU', 'CUDA']
    hide: part
-   id: pool
    label: Pool
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: adapt
    label: Adapt
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: receiver
    label: Receiver
    dtype: string
    default: "''"
    hide: part

inputs:
-   domain: message
    id: in
-   domain: message
    id: command
    optional: true

outputs:
-   domain: message
    id: identity
    optional: true
-   domain: message
    id: bursts
    optional: true
-   domain: message
    id: status
    optional: true
-   domain: message
    id: alarms
    optional: true

asserts:
- ${ len(model) > 0 }
- ${ 0 < false_accept < 1 }

templates:
    imports: |-
        import gr_fssei.blocks
    make: |-
        gr_fssei.blocks.identifier(
            model=${model},
            false_accept=${false_accept},
            compute=${compute},
            pool=${pool},
            adapt=${adapt},
            receiver=${receiver},
        )

documentation: |-
    The last stage: scores each burst against a gallery.

    Input:
    - in: PDUs from the Encoder.
    - command: Dictionaries with `command` (enroll, remove or reload) and `device`. enroll takes the next `count` bursts, or those in `burst_ids`.

    Output:
    - identity: One dictionary a burst, with verdict, device, confidence and the rest of the record.
    - bursts: The same as a PDU with the burst's samples, for the Burst Sink.
    - status: One answer to each command, with `ok` and `error`.
    - alarms: One dictionary when other hardware starts to use an enrolled address, and one when it ends.

    Parameters:
    - Gallery: The file that `fssei enroll` made. A change to it is picked up within a second.
    - False Accept: The share of strangers' bursts that may get a name.
    - Compute: Where the encoder runs when a device is enrolled.
    - Pool: Judge each burst with its transmitter's recent ones.
    - Adapt: Let devices follow their drift, and save it in the gallery.
    - Receiver: A name for the receiver, as `fssei gallery calibrate` uses. By default, the one that each PDU names.

file_format: 1
