"""One `cnctl emit` against one `logger -u`, in one run; and the idle sidecar's memory."""

import contextlib
import json
import shlex
import socket
import statistics
import subprocess
import tempfile
import threading

from harness import CNCTL, Sidecar, sighting

ROUNDS = 5
RUNS = 300


def discard_datagrams(receiver):
    while True:
        receiver.recv(4096)


def time_round(sidecar, commands):
    results = sidecar.folder / "round.json"
    subprocess.run(
        ["hyperfine", "-N", "--warmup=20", f"--runs={RUNS}", "--style=none",
         f"--export-json={results}", *map(shlex.join, commands.values())],
        env=sidecar.env, check=True, stderr=subprocess.DEVNULL,
    )
    return [result["median"] for result in json.loads(results.read_text())["results"]]


def measure(sidecar):
    # logger gets the easiest syslog there can be: one that stores nothing.
    syslog = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    syslog.bind(str(sidecar.folder / "syslog"))
    threading.Thread(target=discard_datagrams, args=[syslog], daemon=True).start()
    commands = {
        "cnctl emit": [CNCTL, "emit", "backup", "--status=ok", "--duration=1.5s", "size=1.2G"],
        "logger -u": ["logger", "-u", syslog.getsockname(), "backup ok 1.5s size=1.2G"],
        "curl": ["curl", "-sf", "-d", json.dumps(sighting()), f"{sidecar.url}/sightings"],
        "true": ["true"],
    }
    print(f"idle sidecar: {sidecar.resident_bytes() / 1e6:.1f} MB resident")
    rounds = [time_round(sidecar, commands) for _ in range(ROUNDS)]
    medians = dict(zip(commands, map(statistics.median, zip(*rounds))))
    for name, seconds in medians.items():
        ratio = medians["cnctl emit"] / seconds
        print(f"{name:<12}{seconds * 1000:6.2f} ms   emit takes {ratio:.2f} of that")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="crowsnest-") as folder:
        with contextlib.closing(Sidecar(folder)) as scratch:
            measure(scratch.start())
