id: fssei_qt_panel
label: FS-SEI QT GUI Panel
category: '[FS-SEI]/Fingerprinting'
flags: [python, need_qt_gui]

parameters:
-   id: title
    label: Title
    dtype: string
    default: "'On the air'"
    hide: part
-   id: gui_hint
    label: GUI Hint
    dtype: gui_hint
    hide: part

inputs:
-   domain: message
    id: identity
-   domain: message
    id: status
    optional: true

outputs:
-   domain: message
    id: command
    optional: true

templates:
    imports: |-
        import gr_fssei.blocks
    make: |-
        gr_fssei.blocks.qt_panel(title=${title})
        ${gui_hint() % 'self.{}.widget'.format(id)}

documentation: |-
    Shows who is on the air, and lets you name a stranger.

    Input:
    - identity: Records from the Fingerprinter or the Identifier.
    - status: That block's answers to the panel's commands.

    Output:
    - command: To the same port of that block.

    Parameters:
    - Title: The panel's heading.
    - GUI Hint: Its place in the window.

file_format: 1
