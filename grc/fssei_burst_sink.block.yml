id: fssei_burst_sink
label: FS-SEI SigMF Burst Sink
category: '[FS-SEI]/Fingerprinting'
flags: [python]

parameters:
-   id: folder
    label: Folder
    dtype: dir_select
-   id: verdicts
    label: Verdicts
    dtype: string
    default: "'unknown'"
-   id: max_megabytes
    label: Cap (MB)
    dtype: real
    default: '1000'
-   id: when_full
    label: When Full
    dtype: enum
    default: "'stop'"
    options: ["'stop'", "'rotate'"]
    option_labels: ['Stop', 'Rotate']

inputs:
-   domain: message
    id: bursts

asserts:
- ${ len(folder) > 0 }
- ${ max_megabytes > 0 }

templates:
    imports: |-
        import gr_fssei.blocks
    make: |-
        gr_fssei.blocks.burst_sink(
            folder=${folder},
            verdicts=${verdicts},
            max_megabytes=${max_megabytes},
            when_full=${when_full},
        )

documentation: |-
    Saves bursts as SigMF recordings that `fssei enroll` and `fssei train` take.

    Input:
    - bursts: PDUs from the same port of the Fingerprinter or the Identifier.

    Output:
    - Files, written once a second.

    Parameters:
    - Folder: It gets a folder for each verdict, and below known one for each device.
    - Verdicts: Which to save: any of known, unknown, ambiguous, spoofed and unusable, with commas between.
    - Cap (MB): On the folder's saved bursts, those of earlier runs included.
    - When Full: Stop saves no more, and counts what it skips. Rotate deletes the oldest.

file_format: 1
