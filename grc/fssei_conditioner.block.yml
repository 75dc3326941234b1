id: fssei_conditioner
label: FS-SEI Conditioner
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
        gr_fssei.blocks.conditioner(model=${model})

documentation: |-
    The second stage: measures each burst's flaws, takes the link out of it, and cuts the encoder's window.

    Input:
    - in: PDUs from the Burst Slicer, or complex PDUs from another detector, which need only the key sample_rate.

    Output:
    - out: PDUs with the window, and with snr_db, cfo_hz and measurements.

    Parameters:
    - Model: The gallery's file, as in every other stage. With no gallery: wifi, generic, adsb, oracle, or a model's folder.

file_format: 1
