import ipaddress
import threading
import time
from contextlib import suppress

import psutil

from fridgesnap_ml.api import Grid, sweep


def test_ray_on_loopback_survives_a_killed_worker_and_gives_the_local_tables(
    pretrained, photos, tmp_path
):
    backbones = (pretrained("mobilenetv3_ra").name,)
    grid = Grid(backbones, ("adam", "sgd"), (32,), (0.5,), ("relu",), epochs=3, prune=True)
    killed, addresses, done = [], set(), threading.Event()

    def kill_one_trial():
        while not killed and not done.is_set():
            for child in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    addresses.update(
                        c.laddr.ip for c in child.net_connections() if c.status == "LISTEN"
                    )
                    if not killed and "_train" in "".join(child.cmdline()[:1]):
                        child.kill()
                        killed.append(child)
            time.sleep(0.05)

    threading.Thread(target=kill_one_trial).start()
    try:
        spread = sweep(photos, tmp_path / "ray", grid, ray="local")
    finally:
        done.set()
    local = sweep(photos, tmp_path / "local", grid)
    assert killed
    assert all(ipaddress.ip_address(a.removeprefix("::ffff:")).is_loopback for a in addresses), (
        addresses
    )
    for name in ("table2", "table3", "table4"):
        assert (
            spread.table(name)
            .drop(columns="seconds")
            .equals(local.table(name).drop(columns="seconds"))
        )
