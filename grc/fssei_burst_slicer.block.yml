id: fssei_burst_slicer
label: FS-SEI Burst Slicer
category: '[FS-SEI]/Stages'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: string
-   id: sample_rate
    label: Sample Rate
    dtype: real
    default: 'samp_rate'
-   id: center_frequency
    label: Center Frequency
    dtype: raw
    default: 'None'
-   id: on_overload
    label: On Overload
    dtype: enum
    default: "'wait'"
    options: ["'wait'", "'drop'"]
    option_labels: ['Wait', 'Drop']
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
-   id: show_status
    label: Status Line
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

outputs:
-   domain: message
    id: out

asserts:
- ${ len(model) > 0 }
- ${ sample_rate > 0 }

templates:
    imports: |-
        import gr_fssei.blocks
    make: |-
        gr_fssei.blocks.burst_slicer(
            model=${model},
            sample_rate=${sample_rate},
            center_frequency=${center_frequency},
            on_overload=${on_overload},
            carrier=${carrier},
            source=${source},
            show_status=${show_status},
            receiver=${receiver},
        )

documentation: |-
    The first stage: finds and aligns the bursts in a stream.

    Input:
    - Complex samples. The tags rx_time, rx_rate and rx_freq are followed, and no burst spans an overflow or a retune.

    Output:
    - out: One PDU a burst, with its samples at the model's rate.

    Parameters:
    - Model: The gallery's file, as in every other stage. With no gallery: wifi, generic, adsb, oracle, or a model's folder.
    - Sample Rate: Of the input, until an rx_rate tag says otherwise.
    - Center Frequency: The input's tuning in Hz, until an rx_freq tag says otherwise. None takes it to be on the carrier.
    - On Overload: Wait holds the source back and loses nothing, which suits a file. Drop suits a radio: it counts and logs what it drops.
    - Carrier: The signal's nominal carrier in Hz, if it is not the gallery's.
    - Source Name: What the records give as their source. Give each sensor its own.
    - Status Line: Write the rate, the noise floor, clipping and the counts to the console once a second.
    - Receiver: A name for the receiver, as `fssei gallery calibrate` uses.

file_format: 1
