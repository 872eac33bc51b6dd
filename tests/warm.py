"""Starts commands by forking one process that has imported the heavy libraries, which takes most of a test's time.

`python warm.py FOLDER` listens there. A stand-in for each command hands it the arguments, folder, environment and
standard streams, and exits as the fork does. coco's own modules are still imported anew. Where a fork could differ from
a new process, the stand-in becomes the real command.
"""

import marshal
import os
import resource
import signal
import socket
import sys

LIBRARIES = (
    *("torch", "accelerate", "peft", "spacy", "spacy.lang.en", "openai.resources.chat", "igraph", "matplotlib.figure"),
    "onnx",
    *("scipy.stats", "sklearn.ensemble", "sklearn.linear_model", "sklearn.metrics", "sklearn.svm"),
    *("transformers.models.auto.modeling_auto", "transformers.models.auto.tokenization_auto"),
    *("transformers.models.roberta.modeling_roberta", "transformers.models.gpt2.modeling_gpt2"),
)
# The others start quickly. Their tests of repeatability also need a new process's own order of sets.
COMMANDS = (
    "attribute",
    "bench",
    "calibrate",
    "estimate",
    "eval",
    "explain",
    "generate",
    "parse",
    "predict",
    "stats",
    "train",
)
READ_AT_IMPORT = ("PYTHON", "HF_", "OMP_", "OPENAI_LOG", "DASK_", "TQDM_", "HOME", "XDG_", "LC_", "LANG", "TMPDIR")


def conditions():
    """What a fork cannot take over from its caller."""
    limits = [resource.getrlimit(kind) for kind in (resource.RLIMIT_FSIZE, resource.RLIMIT_AS, resource.RLIMIT_NOFILE)]
    return limits, sorted(pair for pair in os.environ.items() if pair[0].startswith(READ_AT_IMPORT))


def is_open(descriptor):
    try:
        return bool(os.fstat(descriptor))
    except OSError:
        return False


def stand_in(address, command):
    arguments = [command, *sys.argv[1:]]
    plain = [number for number in range(64) if is_open(number)] == [0, 1, 2] and not any(map(os.isatty, range(3)))
    if plain and "fast" not in arguments:
        with socket.socket(socket.AF_UNIX) as server:
            server.connect(address)
            socket.send_fds(server, [b"?"], [0, 1, 2])
            server.sendall(marshal.dumps((conditions(), arguments, os.getcwd(), dict(os.environ))))  # noqa: PTH109
            replies = server.makefile("rb")
            if fork := marshal.load(replies):
                for number in (signal.SIGINT, signal.SIGTERM):
                    signal.signal(number, lambda received, _: os.kill(fork, received))
                status = marshal.load(replies)
                os._exit(status if status >= 0 else 128 - status)
    os.execv(command, arguments)


def serve(folder):
    """Returns only in a fork that is to run a command, with that command's arguments."""
    import gc
    import importlib
    import select

    own, listener = conditions(), socket.create_server(f"{folder}/socket", family=socket.AF_UNIX)
    for name in COMMANDS:
        if os.access(real := f"{sys.executable.rpartition('/')[0]}/coco-{name}", os.X_OK):
            script = (
                f"import sys; sys.path.append({sys.path[0]!r}); import warm; warm.stand_in('{folder}/socket', {real!r})"
            )
            descriptor = os.open(f"{folder}/coco-{name}", os.O_WRONLY | os.O_CREAT, 0o755)
            os.write(descriptor, f"#!{sys.executable} -IS\n{script}\n".encode())
            os.close(descriptor)
    print(flush=True)
    for library in LIBRARIES:
        importlib.import_module(library)
    gc.freeze()  # or each fork would copy and walk all their objects
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while listener in select.select([listener, 0], [], [])[0]:  # standard input ends with the tests
        with listener.accept()[0] as caller:
            if not os.fork():
                listener.close()
                return start(caller, own)
    sys.exit()


def start(caller, own_conditions):
    """Forks once more, so that this process can tell the caller how the command ended."""
    import threading

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    streams = socket.recv_fds(caller, 1, 3)[1]
    with caller.makefile("rb") as request:
        theirs, arguments, folder, environment = marshal.load(request)
    if theirs != own_conditions:
        caller.sendall(marshal.dumps(None))
        os._exit(0)
    if fork := os.fork():
        caller.sendall(marshal.dumps(fork))
        ended = threading.Event()

        def follow_caller():
            """One that is killed takes its command with it."""
            if not caller.recv(1) and not ended.is_set():
                os.kill(fork, signal.SIGKILL)

        threading.Thread(target=follow_caller, daemon=True).start()
        status = os.waitpid(fork, 0)[1]
        ended.set()
        caller.sendall(marshal.dumps(os.waitstatus_to_exitcode(status)))
        os._exit(0)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin, sys.stdout = open(0, closefd=False), open(1, "w", closefd=False)  # noqa: SIM115
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.modules["numpy"].random.seed()
    return arguments


if __name__ == "__main__":
    import runpy

    sys.argv = serve(sys.argv[1])
    del sys.path[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
