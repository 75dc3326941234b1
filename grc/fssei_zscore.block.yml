id: fssei_zscore
label: FS-SEI Z-Score
category: '[FS-SEI]/Stages'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: string

inputs:
-   domain: message
    id: in

outputs:
-   domain: message
    id: out

asserts:
- ${ len(model) > 0 }

templates:
    imports: |-
        import gr_fssei.blocks
    make: |-
        gr_fssei.blocks.zscore(model=${model})

documentation: |-
    The third stage: gives each window a complex mean of 0 and a power of 1.

    Input:
    - in: PDUs from the Conditioner.

    Output:
    - out: PDUs with the normalised window.

    Parameters:
    - Model: The gallery's file, as in every other stage. With no gallery: wifi, generic, adsb, oracle, or a model's folder.

file_format: 1
