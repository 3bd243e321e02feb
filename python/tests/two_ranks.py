"""`torchrun --nproc-per-node 2`, on loopback only."""

import socket
import sys
from pathlib import Path

import pytest
from torch import distributed
from torch.distributed import run as torchrun


def launch(*args):
    """torchrun's own store would listen on every interface, so it shares one that does not."""
    listener = socket.create_server(("127.0.0.1", 0))
    host, port = listener.getsockname()
    store = distributed.TCPStore(
        host, port, is_master=True, multi_tenant=True, master_listen_fd=listener.detach()
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
        patch.setattr("signal.signal", lambda *_: None)  # its handlers would outlive it
        options = f"--nproc-per-node 2 --master-addr {host} --master-port {store.port}"
        torchrun.main([*options.split(), *map(str, args)])


if __name__ == "__main__":
    launch(*sys.argv[1:])
