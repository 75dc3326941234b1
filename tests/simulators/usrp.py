"""Ettus's device simulator as an E320 that plays a file: `usrp.py CAPTURE.cs16`.

It listens on every interface, so it belongs in a network namespace. It runs in the environment that
`.ci/usrp-simulator` makes, which has nothing of gr-fssei.
"""

import queue
import sys
import tempfile
import types

CONFIGURATION = """
[sample.source]
class = FileSource
read_file = {}
repeat = True
[hardware]
preset = E320
serial_num = FA4EDE7
"""


def main(capture):
    # Debian's package lacks what only real hardware needs.
    uio = sys.modules["usrp_mpm.sys_utils.uio"] = types.ModuleType("uio")
    uio.UIO = None
    import usrp_mpm.sys_utils

    usrp_mpm.sys_utils.uio = uio
    from usrp_mpm import discovery, mpmlog, mpmtypes, rpc_server
    from usrp_mpm.periph_manager import base
    from usrp_mpm.simulator import chdr_stream, stream_endpoint_node

    base.get_mender_artifact = lambda *_: "simulated"
    # The driver acknowledges packets faster than the simulator reads its acknowledgements.
    chdr_stream.queue = types.SimpleNamespace(Queue=lambda size: queue.Queue())
    # One that comes after its stream has stopped would end the simulator's network thread.
    node = stream_endpoint_node.StreamEndpointNode
    acknowledge = node._handle_strs_packet
    node._handle_strs_packet = lambda self, *arguments, **options: (
        acknowledge(self, *arguments, **options)
        if self.output_stream or self.strs_handlers
        else None
    )
    mpmlog.get_main_logger(use_logbuf=False)
    with tempfile.NamedTemporaryFile("w", suffix=".ini") as file:
        file.write(CONFIGURATION.format(capture))
        file.flush()
        state = mpmtypes.SharedState()
        server = rpc_server.spawn_rpc_process(mpmtypes.MPM_RPC_PORT, state, {"config": file.name})
        discovery.spawn_discovery_process(state, "0.0.0.0")
        server.join()


if __name__ == "__main__":
    main(sys.argv[1])
