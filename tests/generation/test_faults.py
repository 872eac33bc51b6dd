"""What a real server cannot be made to do on cue: fail, hang, hang up and answer nonsense."""

import json
import os
import pty
import signal
import socket
import subprocess
import termios
import threading
import time
from collections import Counter
from contextlib import suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from coco.errors import RecordError
from coco.generation.backend import Request, Sampling
from coco.generation.endpoint import Endpoint
from coco.generation.replies import same_model, seconds_to_wait
from coco.generation.server import TRIAL_PROMPT, ServerModel
from coco.generation.writing import Commission, write

KEY = "sk-made-up-0123456789"
BODY = "A crossing is coming to the river. Work starts in the spring."
HUMANS = [{"id": n, "text": f"Topic{n} will get its bridge at last. The council voted on Monday."} for n in range(4)]
MODERATED = "Your chosen model requires moderation and your input was flagged"
HANG, DROP = "hang", "drop"


def says(content=BODY, reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": reason}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 7}}, {}


def fails(status, message="no", code=None, **headers):
    return status, {"error": {"message": message, "code": code}}, headers


def says_with(*arguments, **fields):
    status, body, headers = says(*arguments)
    return status, body | fields, headers


def google_fails(status, message, *details):
    return status, [{"error": {"code": status, "message": message, "details": details}}], {}


def prompt_of(call):
    return call["messages"][0]["content"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append(call)
        self.server.keys.add(self.headers["Authorization"])
        answer = self.server.script(call)
        if answer == HANG:
            self.server.closing.wait()
        elif answer != DROP:
            status, body, headers = answer
            data = json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class Scripted(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.calls, self.keys, self.closing = [], set(), threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.command = f"coco-generate --base-url {self.url} --llm scripted"
        self.answers()

    def answers(self, *first):
        """These, and then good replies."""
        waiting = iter(first)
        self.script = lambda _: next(waiting, says())

    def model(self, **settings):
        return ServerModel("scripted", Sampling(), Endpoint(self.url, **settings), None)

    def text(self, **settings):
        return write(self.model(**settings), [Commission("Write.", 12, "")])[0]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with Scripted() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    "fault",
    [
        fails(500),
        fails(429),
        DROP,
        (200, {"choices": []}, {}),
        (200, fails(502, code=502)[1], {}),
        says(BODY, "error"),
        says(BODY, "insufficient_system_resource"),
    ],
)
def test_a_passing_fault_is_tried_again(server, fault):
    server.answers(fault)
    assert server.text() == BODY
    assert server.calls == [server.calls[0]] * 2


def test_a_call_that_hangs_is_given_up_and_made_again(server):
    server.answers(HANG)
    assert server.text(timeout=1) == BODY
    first, *repeats = server.calls  # on a busy machine a good reply can be late too
    assert repeats and all(call == first for call in repeats)


def test_retry_after_is_respected(server):
    times = []

    def script(_):
        times.append(time.monotonic())
        return fails(429, Retry_After="1.5") if len(times) == 1 else says()

    server.script = script
    assert server.text() == BODY
    assert times[1] - times[0] >= 1.5
    assert seconds_to_wait(formatdate(time.time() + 100, usegmt=True)) == pytest.approx(100, abs=5)
    assert [seconds_to_wait(header) for header in ("", "soon", "nan", "-3")] == [None, None, None, 0]


def test_calls_at_once_are_bounded(server):
    three, room = threading.Barrier(3, timeout=30), threading.Semaphore(3)

    def script(call):
        if not room.acquire(blocking=False):
            return fails(400)
        three.wait()
        time.sleep(0.05)
        room.release()
        return says(prompt_of(call))

    server.script = script
    replies = server.model(concurrency=3).complete([Request(str(n), 1, 1, 1) for n in range(9)])
    assert [reply.text for reply in replies] == list("012345678")


def test_null_and_short_replies_are_sampled_again_three_times_in_all(server):
    server.answers(says("Too", "length"), says("Too short."))
    assert server.text() == BODY
    assert len({call["seed"] for call in server.calls}) == 3
    assert server.calls[1]["max_tokens"] > server.calls[0]["max_tokens"]
    server.answers(*[says(None)] * 3)
    assert "no usable text in 3 tries" in str(server.text())


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (says("I'm sorry, but I can't help with that."), "refused"),
        (says(None, refusal="No."), "refused"),
        (says(None, "content_filter"), "refused"),
        (says(BODY, "content_filter: RECITATION"), "refused"),
        (says_with(choices=[{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]), "refused"),
        (says(BODY, "refusal"), "refused"),
        (fails(403, MODERATED, 403), f"403: {MODERATED}"),
        ((200, fails(403, MODERATED, 403)[1], {}), f"403: {MODERATED}"),
        (fails(400, "the prompt is too long"), "400: the prompt is too long"),
    ],
)
def test_what_another_try_would_not_mend_is_one_call_and_an_error(server, answer, cause):
    server.answers(answer)
    error = server.text()
    assert isinstance(error, RecordError) and cause in str(error)
    assert len(server.calls) == 1


def test_a_reasoning_model_gets_the_other_token_limit_from_then_on(server):
    refusal = fails(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    server.script = lambda call: refusal if "max_tokens" in call else says()
    server.model(concurrency=1).complete([Request("a", 1, 50, 1), Request("b", 1, 50, 1)])
    limits = [(call.get("max_tokens"), call.get("max_completion_tokens")) for call in server.calls]
    assert limits == [(50, None), (None, 4146), (None, 4146)]


@pytest.mark.parametrize(
    "spent",
    [
        says(None, "length"),
        says("<think>The user wants", "length"),
        says("A crossing", "length", reasoning_content="The user wants"),
        says_with("A crossing", "length", usage={"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 59}),
        says_with("A crossing", "length", usage={"completion_tokens_details": {"reasoning_tokens": 48}}),
    ],
)
def test_a_model_that_spends_max_tokens_on_thinking_gets_room_from_then_on(server, spent):
    server.script = lambda call: spent if call["max_tokens"] < 4096 else says()
    replies = server.model(concurrency=1).complete([Request("a", 1, 50, 1), Request("b", 1, 50, 1)])
    assert [reply.text for reply in replies] == [BODY] * 2
    assert [call["max_tokens"] for call in server.calls] == [50, 4146, 4146]


def test_thinking_is_counted_and_a_limit_that_the_user_set_holds(server):
    server.answers(says_with("A", "length", usage={"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 59}))
    model = ServerModel("scripted", Sampling(max_new_tokens=50), Endpoint(server.url), None)
    assert model.complete([Request("a", 1, 50, 1)])[0].cut_off
    assert (len(server.calls), model.usage.completion_tokens) == (1, 50)


def test_only_the_sampling_that_the_user_chose_is_sent_and_recorded(shell, server):
    both = fails(400, "`temperature` and `top_p` cannot both be specified for this model. Please use only one.")
    server.script = lambda call: both if {"temperature", "top_p"} <= call.keys() else says()
    [record] = shell(f"{server.command} --prompt continue --top-p 0.9", HUMANS[:1]).records
    for sent in (server.calls[0], record["generation"]):
        assert sent["top_p"] == 0.9 and "temperature" not in sent
    model = ServerModel("scripted", Sampling(temperature=0, top_p=0.9), Endpoint(server.url), None)
    model.complete([Request("a", 1, 1, 1)])
    assert "Leave out --temperature" in str(model.failure)


@pytest.mark.parametrize(
    ("answer", "cause", "calls"),
    [
        (fails(400, "Your credit balance is too low to access the API."), "400: Your credit balance", 6),
        (google_fails(400, "Please pass a valid API key"), "400: Please pass a valid API key.", 6),
        (fails(403, "This project has no access to the model"), "may use scripted", 2),
        (google_fails(429, "Quota", {"violations": [{"quotaId": "RequestsPerDayPerProject"}]}), "day's quota", 1),
        (google_fails(429, "Quota", {"retryDelay": "3600s"}), "429: Quota, and asks for a pause of 3,600 s", 1),
    ],
)
def test_a_refusal_of_every_prompt_ends_the_run(server, answer, cause, calls):
    server.script = lambda _: answer
    model = server.model(concurrency=1)
    model.complete([Request(str(number), 1, 1, 1) for number in range(20)])
    assert len(server.calls) == calls and cause in str(model.failure)


@pytest.mark.parametrize("answer", [fails(403, MODERATED), fails(403, "Blocked"), fails(400, "Too long")])
def test_refusals_of_some_prompts_never_end_the_run(server, answer):
    server.script = lambda call: says() if prompt_of(call) in ("last", TRIAL_PROMPT) else answer
    model = server.model(concurrency=1)
    *refused, last = model.complete([Request(prompt, 1, 1, 1) for prompt in [*"abcdefghijkl", "last"]])
    assert all(answer[1]["error"]["message"] in str(error) for error in refused)
    assert (last.text, model.failure) == (BODY, None)


def test_a_prompt_that_the_server_cut_short_is_an_error(server):
    server.script = lambda _: says_with(usage={"prompt_tokens": 2050, "completion_tokens": 7})
    whole, cut = server.model().complete([Request("word " * words, 1, 1, 1) for words in (1600, 3200)])
    assert whole.text == BODY and "read only 2,050 tokens of a prompt of 3,200 words" in str(cut)


def test_the_generator_is_the_model_that_answered(shell, server):
    server.answers(*(says_with(model=name) for name in ("owner/scripted-2025-01-31", "other", "third", "other")))
    result = shell(f"{server.command} --prompt continue --concurrency 1", HUMANS)
    named = [(record["generator"], record["generation"].get("llm")) for record in result.records]
    assert named == [("scripted", None), ("other", "scripted"), ("third", "scripted"), ("other", "scripted")]
    assert result.stderr.count("answered --llm scripted with other") == 1


@pytest.mark.parametrize(
    ("asked", "served", "same"),
    [
        ("gpt-4o", "gpt-4o-2024-08-06", True),
        ("claude-sonnet-4-5", "claude-sonnet-4-5-20250929", True),
        ("mistral-small-latest", "mistral-small-2506", True),
        ("owner/Model", "owner/Model@main", True),
        ("llama3", "llama3:latest", True),
        ("gemma-3", "/models/Gemma-3.gguf", True),
        ("gpt-4o", "gpt-4o-mini-2024-07-18", False),
        ("claude-sonnet-4", "claude-sonnet-4-5-20250929", False),
        ("llama3:8b", "llama3:70b", False),
        ("openrouter/auto", "openai/gpt-4o", False),
    ],
)
def test_a_date_or_an_owner_makes_no_other_model(asked, served, same):
    assert same_model(asked, served) == same


@pytest.mark.parametrize(
    ("answer", "cause", "status"),
    [
        (fails(401, f"Incorrect key {KEY[:12]}***"), "refused the key in OPENAI_API_KEY", 3),
        (fails(429, f"No credit for {KEY}", "insufficient_quota"), "the quota is used up", 3),
        (fails(404, "no such model"), "Check --llm", 2),
    ],
)
def test_a_fault_of_the_whole_run_stops_it_at_the_first_call(shell, server, answer, cause, status):
    server.script = lambda _: answer
    result = shell(f"{server.command} --concurrency 1", HUMANS, status=status)
    assert cause in result.stderr and KEY[:12] not in result.stderr
    assert (len(server.calls), result.stdout) == (1, "")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(fails(429, Retry_After="7200"), "a pause of 7,200 s"), (fails(307, Location="/elsewhere"), "not followed")],
)
def test_neither_a_long_pause_nor_a_redirect_is_followed(server, answer, cause):
    server.answers(answer)
    model = server.model(concurrency=1)
    model.complete([Request("a", 1, 1, seed) for seed in range(3)])
    assert len(server.calls) == 1 and cause in str(model.failure)


def test_a_server_that_is_down_or_always_fails_stops_the_run(server):
    server.script = lambda _: fails(500)
    model = server.model(retries=0, concurrency=1)
    model.complete([Request("a", 1, 1, seed) for seed in range(20)])
    assert len(server.calls) == 5 and "answered 500" in str(model.failure)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        model = ServerModel("m", Sampling(), Endpoint(f"http://127.0.0.1:{deaf.getsockname()[1]}", retries=0), None)
        model.complete([Request("a", 1, 1, 1)])
    assert "the connection to" in str(model.failure)


def test_in_a_pipe_the_replies_before_an_empty_quota_are_still_written(shell, server):
    server.answers(says(), says(), fails(429, code="insufficient_quota"))
    result = shell(f"{server.command} --prompt continue --concurrency 1", HUMANS, status=3)
    assert ["coco_error" in record for record in result.records] == [False, False, True, True]
    assert "20 prompt and 14 completion tokens in 2 replies" in result.stderr


def test_a_call_in_flight_when_the_quota_ends_is_awaited(server):
    model = server.model(concurrency=2)

    def script(call):
        wait_until(lambda: len(server.calls) == 2)
        if prompt_of(call) == "refused":
            return fails(429, code="insufficient_quota")
        wait_until(lambda: model.failure)
        time.sleep(0.3)
        return says()

    server.script = script
    slow, *others = model.complete([Request(prompt, 1, 1, 1) for prompt in ("slow", "refused", "never")])
    assert slow.text == BODY and all(isinstance(other, RecordError) for other in others)
    assert len(server.calls) == 2


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_after_a_kill_only_the_unanswered_calls_are_made_again(shell, server, write_jsonl, tmp_path, stop):
    """The first record's second step hangs, so the output holds nothing while later replies arrive."""
    write_jsonl(tmp_path / "in.jsonl", HUMANS)
    hanging = {0, 3}

    def script(call):
        topic = next(n for n in range(4) if f"Topic{n}" in prompt_of(call))
        if prompt_of(call).startswith("Summarise"):
            return says(f"Notes on Topic{topic}.")
        return HANG if topic in hanging else says(f"Topic{topic} is next. {BODY}")

    server.script = script
    command = f"{server.command} --prompt summary --concurrency 2 --with-human in.jsonl"
    with subprocess.Popen(
        f"{command} -o out.jsonl".split(),
        cwd=tmp_path,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
    ) as process:
        try:
            wait_until(lambda: len(server.calls) == 8)  # the last call is sent once the one before it is on disk
            process.send_signal(stop)
            process.wait(timeout=60)
        finally:
            process.kill()
    hanging.clear()
    resumed = shell(f"{command} -o out.jsonl --resume", cwd=tmp_path)
    assert sorted(Counter(map(json.dumps, server.calls)).values()) == [1] * 6 + [2] * 2
    assert "in 2 replies; 6 more reused" in resumed.stderr
    shell(f"{command} -o out.jsonl --resume", cwd=tmp_path)
    assert len(server.calls) == 10
    assert (tmp_path / "out.jsonl").read_text() == shell(command, cwd=tmp_path).stdout


def test_a_second_run_repeats_only_the_failed_call_and_the_key_is_nowhere(shell, server, tmp_path):
    server.answers(says(f"{BODY} {KEY}"), fails(500, f"crashed on Bearer {KEY}"))
    command = f"{server.command} --prompt continue --concurrency 1 --retries 0 -o out.jsonl"
    environment = {"OPENAI_API_KEY": f"{KEY}\r\n", "OPENAI_LOG": "debug"}
    shell(f"{command} 2> log", HUMANS, cwd=tmp_path, env=environment, status=1)
    assert server.keys == {f"Bearer {KEY}"}
    assert "crashed on Bearer [key]" in (tmp_path / "log").read_text()
    assert (tmp_path / "out.jsonl.replies").exists()
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.iterdir())
    shell(command, HUMANS, cwd=tmp_path)
    assert len(server.calls) == 5


def test_a_terminal_sees_tokens_counted_before_the_batch_is_done(server, write_jsonl, tmp_path):
    write_jsonl(tmp_path / "in.jsonl", HUMANS)
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    command = f"{server.command} --prompt continue --concurrency 1 in.jsonl -o out.jsonl".split()
    at_every_reply = {**os.environ, "TQDM_MININTERVAL": "0"}
    shown = b""
    with subprocess.Popen(command, cwd=tmp_path, stderr=theirs, env=at_every_reply), suppress(OSError):
        os.close(theirs)
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    assert b"writing: 14 tokens" in shown


def test_a_dry_run_calls_nothing_and_leaves_the_output_alone(shell, server, tmp_path):
    (tmp_path / "out.jsonl").write_text("paid for")
    result = shell(f"{server.command} --llm other --prompt outline --dry-run -o out.jsonl", HUMANS, cwd=tmp_path)
    assert [record["generator"] for record in result.records] == ["scripted", "other"] * 4
    extraction, writing = result.records[0]["prompts"]
    assert extraction.endswith(HUMANS[0]["text"]) and "Outline:" in writing
    assert f"about {sum(record['prompt_tokens'] for record in result.records):,} prompt" in result.stderr
    assert (server.calls, (tmp_path / "out.jsonl").read_text()) == ([], "paid for")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--llm scripted", "twice"),
        ("--jobs 2", "--concurrency"),
        ("--base-url 127.0.0.1", "whole address"),
        (f"--base-url http://me:{KEY}@ADDRESS", "must not hold a password"),
        (f"--key-variable {KEY}", "name of an environment variable"),
        ("--title-field headline", "no headline field"),
    ],
)
def test_wrong_usage_costs_nothing(shell, server, options, cause):
    options = options.replace("ADDRESS", server.url.removeprefix("http://"))
    result = shell(f"{server.command} {options}", HUMANS, status=2)
    assert cause in result.stderr and KEY not in result.stderr
    assert server.calls == []
