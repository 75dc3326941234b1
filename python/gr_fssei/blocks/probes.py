"""What `fssei doctor` asks of a library: `python -m gr_fssei.blocks.probes NAME`.

Each runs in a process of its own, since a broken installation may crash the one that imports it.
"""

import inspect
import json
import sys
from importlib.util import find_spec
from typing import Any


def has_gnu_radio() -> bool:
    return find_spec("gnuradio") is not None


def numpy() -> str:
    import numpy

    return numpy.__version__


def libraries() -> str:
    import numba
    import zmq

    import gr_fssei.pipeline.identification  # noqa: F401

    return f"Numba {numba.__version__}, pyzmq {zmq.__version__}"


def torch() -> dict[str, Any]:
    import torch

    card = torch.cuda.get_device_name() if torch.cuda.is_available() else None
    return {"version": torch.__version__, "built_for": torch.version.cuda, "card": card}


def gnuradio() -> str:
    import numpy
    from gnuradio import blocks, gr

    blocks.vector_source_c(numpy.zeros(1, numpy.complex64))  # arrays are what another NumPy breaks
    return gr.version()


def zeromq() -> None:
    from gnuradio import zeromq  # noqa: F401


def uhd() -> str:
    from gnuradio import uhd

    return uhd.get_version_string()


def soapy() -> None:
    from gnuradio import soapy  # noqa: F401


def qt() -> str:
    from PyQt5 import QtCore, QtWidgets  # noqa: F401

    return QtCore.QT_VERSION_STR


def block_paths() -> list[str]:
    """The folders that Companion reads. The first is the user's own, and may not exist yet."""
    from gnuradio import gr
    from gnuradio.grc.core.Config import Config

    known = {"version": gr.version(), "prefs": gr.prefs(), "install_prefix": gr.prefix()}
    wanted = inspect.signature(Config).parameters  # 3.10.5 takes no prefix, and 3.10.12 needs it
    config = Config(**{name: value for name, value in known.items() if name in wanted})
    return [config.hier_block_lib_dir, *config.block_paths]


def uhd_radios() -> list[str]:
    from gnuradio import uhd

    # Not `find_devices`, which calls a binding that 3.10 does not have.
    return [f"uhd:{address.to_string()}" for address in uhd.find(uhd.device_addr(""))]


def soapy_radios() -> list[str]:
    import SoapySDR

    found = map(dict, SoapySDR.Device.enumerate())
    return ["soapy:" + ",".join(f"{k}={v}" for k, v in arguments.items()) for arguments in found]


if __name__ == "__main__":
    print(f"\n{json.dumps(globals()[sys.argv[1]]())}")
