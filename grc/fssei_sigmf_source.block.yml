id: fssei_sigmf_source
label: FS-SEI SigMF Source
category: '[FS-SEI]/Fingerprinting'
flags: [python]

parameters:
-   id: path
    label: Recording
    dtype: file_open
-   id: repeat
    label: Repeat
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: sample_rate
    label: Sample Rate
    dtype: raw
    default: 'None'
    hide: part
-   id: center_frequency
    label: Center Frequency
    dtype: raw
    default: 'None'
    hide: part
-   id: format
    label: Format
    dtype: enum
    default: 'None'
    options: ['None', "'cu8'", "'cs8'", "'cs16'", "'cf32'", "'cf64'"]
    option_labels: ['From the file', 'cu8', 'cs8', 'cs16', 'cf32', 'cf64']
    hide: part
-   id: channel
    label: Channel
    dtype: raw
    default: 'None'
    hide: part

outputs:
-   domain: stream
    dtype: complex

asserts:
- ${ len(path) > 0 }

templates:
    imports: |-
        import gr_fssei.blocks
    make: |-
        gr_fssei.blocks.sigmf_source(
            path=${path},
            repeat=${repeat},
            sample_rate=${sample_rate},
            center_frequency=${center_frequency},
            format=${format},
            channel=${channel},
        )

documentation: |-
    Plays a recording, with its metadata as tags.

    Input:
    - None.

    Output:
    - Complex samples, as fast as they are taken. Each capture starts with rx_rate, and with rx_freq and rx_time where the recording gives them.

    Parameters:
    - Recording: A SigMF pair or archive, a WAV file, a NumPy array, or a raw capture such as g001_433.92M_250k.cu8.
    - Repeat: Start again at the end.
    - Sample Rate: Where the recording does not say it.
    - Center Frequency: Where the recording does not say it.
    - Format: Where the file's name does not say it.
    - Channel: Which of several to play, from 0.

file_format: 1
