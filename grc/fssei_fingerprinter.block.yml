id: fssei_fingerprinter
label: FS-SEI Fingerprinter
category: '[FS-SEI]/Fingerprinting'
flags: [python]

parameters:
-   id: gallery
    label: Gallery
    dtype: file_open
-   id: sample_rate
    label: Sample Rate
    dtype: real
    default: 'samp_rate'
-   id: center_frequency
    label: Center Frequency
    dtype: raw
    default: 'None'
-   id: false_accept
    label: False Accept
    dtype: real
    default: '0.01'
-   id: on_overload
    label: On Overload
    dtype: enum
    default: "'wait'"
    options: ["'wait'", "'drop'"]
    option_labels: ['Wait', 'Drop']
-   id: compute
    label: Compute
    dtype: enum
    default: "'auto'"
    options: ["'auto'", "'cpu'", "'cuda'"]
    option_labels: ['Auto', 'CPU', 'CUDA']
    hide: part
-   id: carrier
    label: Carrier
    dtype: raw
    default: 'None'
    hide: part
-   id: source
    label: Source Name
    dtype: string
    default: "'stream'"
    hide: part
-   id: model
    label: New Gallery For
    dtype: string
    default: "''"
    hide: part
-   id: show_status
    label: Status Line
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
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
-   domain: stream
    dtype: complex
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
- ${ len(gallery) > 0 }
- ${ 0 < false_accept < 1 }
- ${ sample_rate > 0 }

templates:
    imports: |-
        import gr_fssei.blocks
    make: |-
        gr_fssei.blocks.fingerprinter(
            gallery=${gallery},
            sample_rate=${sample_rate},
            center_frequency=${center_frequency},
            false_accept=${false_accept},
            on_overload=${on_overload},
            compute=${compute},
            carrier=${carrier},
            source=${source},
            model=${model},
            show_status=${show_status},
            pool=${pool},
            adapt=${adapt},
            receiver=${receiver},
        )

documentation: |-
    Names the radio behind each burst: the whole path in one block, and the fast way.

    Input:
    - Complex samples. The tags rx_time, rx_rate and rx_freq are followed, and no burst spans an overflow or a retune.
    - command: Dictionaries with `command` (enroll, remove or reload) and `device`. enroll takes the next `count` bursts, or those in `burst_ids`.

    Output:
    - identity: One dictionary a burst, with verdict, device, confidence and the rest of the record.
    - bursts: The same as a PDU with the burst's samples, for the Burst Sink.
    - status: One answer to each command, with `ok` and `error`.
    - alarms: One dictionary when other hardware starts to use an enrolled address, and one when it ends.

    Parameters:
    - Gallery: The file that `fssei enroll` made. A change to it is picked up within a second.
    - Sample Rate: Of the input, until an rx_rate tag says otherwise.
    - Center Frequency: The input's tuning in Hz, until an rx_freq tag says otherwise. None takes it to be on the carrier.
    - False Accept: The share of strangers' bursts that may get a name.
    - On Overload: Wait holds the source back and loses nothing, which suits a file. Drop suits a radio: it counts and logs what it drops.
    - Compute: Where the encoder runs. Auto takes a CUDA card if there is one.
    - Carrier: The signal's nominal carrier in Hz, if it is not the gallery's.
    - Source Name: What the records give as their source. Give each sensor its own.
    - New Gallery For: If the gallery does not exist, an empty one is made for this model (wifi, generic, adsb, oracle or a model's folder), to enrol into on the air.
    - Status Line: Write the rate, the noise floor, clipping and the counts to the console once a second.
    - Pool: Judge each burst with its transmitter's recent ones.
    - Adapt: Let devices follow their drift, and save it in the gallery.
    - Receiver: A name for the receiver, as `fssei gallery calibrate` uses.

file_format: 1
