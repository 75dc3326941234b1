id: fssei_encoder
label: FS-SEI Encoder
category: '[FS-SEI]/Stages'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: string
-   id: compute
    label: Compute
    dtype: enum
    default: "'auto'"
    options: ["'auto'", "'cpu'", "'cuda'"]
    option_labels: ['Auto', 'CPU', 'CUDA']
    hide: part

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
        gr_fssei.blocks.encoder(model=${model}, compute=${compute})

documentation: |-
    The fourth stage: runs the network on each window.

    Input:
    - in: PDUs from the Z-Score.

    Output:
    - out: PDUs whose vector is the embedding, in floats.

    Parameters:
    - Model: The gallery's file, as in every other stage. With no gallery: wifi, generic, adsb, oracle, or a model's folder.
    - Compute: Where the encoder runs. Auto takes a CUDA card if there is one.

file_format: 1
