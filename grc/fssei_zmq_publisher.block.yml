id: fssei_zmq_publisher
label: FS-SEI ZMQ Publisher
category: '[FS-SEI]/Fingerprinting'
flags: [python]

parameters:
-   id: endpoint
    label: Endpoint
    dtype: string
    default: "'5555'"
-   id: encoding
    label: Encoding
    dtype: enum
    default: "'json'"
    options: ["'json'", "'pmt'"]
    option_labels: ['JSON', 'PMT']

inputs:
-   domain: message
    id: identity

templates:
    imports: |-
        import gr_fssei.blocks
    make: |-
        gr_fssei.blocks.zmq_publisher(endpoint=${endpoint}, encoding=${encoding})

documentation: |-
    Publishes each record with a sequence number. A slow subscriber misses records, and never holds the flowgraph back.

    Input:
    - identity: Records from the Fingerprinter or the Identifier.

    Output:
    - A PUB socket, with one frame a record and no topic.

    Parameters:
    - Endpoint: A bare port is bound on loopback. tcp://*:5555 opens it to the network, with no encryption or password.
    - Encoding: PMT is what the stock ZMQ SUB Message Source reads.

file_format: 1
