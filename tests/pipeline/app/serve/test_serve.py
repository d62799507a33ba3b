"""The HTTP API of `recognize serve`: responses, request guards and worker processes."""

import io
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tomllib
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from urllib.parse import urlencode

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from recognize.pipeline.app.serve.read_handlers import MAX_REQUEST_PAGES
from recognize.pipeline.app.serve.request_guards import MAX_BODY_BYTES
from recognize.pipeline.app.serve.template_drafts import DraftField, TemplateDraft
from tests.helpers import page_factories
from tests.helpers.command_line import parse_json_lines, run_cli, wait_until
from tests.helpers.paths import REPOSITORY_ROOT
from tests.helpers.server_process import launch_server

SAMPLES = REPOSITORY_ROOT / "samples"
ENVELOPE = (SAMPLES / "envelope.png").read_bytes()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    working_directory = tmp_path_factory.mktemp("served")
    with launch_server(cwd=working_directory) as server_process:
        yield server_process
    assert list(working_directory.iterdir()) == []


def encode_pages(image_format, *pages, **options):
    """Return the bytes of a multi-page file."""
    stream = io.BytesIO()
    pages[0].save(stream, image_format, save_all=True, append_images=pages[1:], **options)
    return stream.getvalue()


def draw_text_page(text):
    return page_factories.draw_printed_page((260, 100), texts=[(text, 50, 50)])


def read_with_cli(tmp_path, body, options=()):
    """Return the command's records for the file `body`, with the file name that /read uses."""
    (tmp_path / "input").write_bytes(body)
    flags = [f"--{name}={value}" for name, value in options]
    process = run_cli(tmp_path / "input", "--format", "jsonl", "--jobs", 1, *flags)
    return [record | {"file": "-"} for record in parse_json_lines(process.stdout)]


@pytest.mark.parametrize(
    "options",
    [
        [],
        [("pattern", r"\d{5}"), ("threshold", "1"), ("decimal", ",")],
        [("layout", "digit")],
        [("region", r"code=60,270,210,80:\d{5}"), ("region", "empty=0,0,30,30")],
    ],
)
def test_read_returns_the_same_records_as_the_cli(server, tmp_path, options):
    expected = {"pages": read_with_cli(tmp_path, ENVELOPE, options)}
    assert server.post(f"/read?{urlencode(options)}", ENVELOPE) == (200, expected)


def test_each_pdf_page_is_checked_against_the_allowed_values(server):
    pdf = encode_pages("pdf", draw_text_page("4017"), draw_text_page("2395"), resolution=150)
    _, response = server.post("/read?value=4017&value=11", pdf)
    numbers = [(page["page"], *page["numbers"]) for page in response["pages"]]
    assert [(page, number["text"], number["doubt"]) for page, number in numbers] == [
        (1, "4017", None),
        (2, "2395", "not in the list of values"),
    ]


@pytest.mark.parametrize("body", [b"", b"words", ENVELOPE[:2000], b"%PDF-1.7 and no more"], ids=len)
def test_an_invalid_file_gets_the_same_error_as_in_the_cli(server, tmp_path, body):
    [record] = read_with_cli(tmp_path, body)
    assert server.post("/read", body) == (422, {"error": record["error"]})


@pytest.mark.parametrize("option", ["pattern=[a", "threshold=2", "decimal=x", "region=a"])
def test_an_invalid_option_gets_the_same_error_as_in_the_cli(server, option):
    status, response = server.post(f"/read?{option}", ENVELOPE)
    cli_error = run_cli(SAMPLES / "envelope.png", f"--{option}").stderr
    assert (status, f"recognize: {response['error']}\n") == (400, cli_error)


@pytest.mark.parametrize("name", ["model", "stage", "template", "values", "output"])
def test_a_request_cannot_name_a_file_model_or_stage(server, name):
    status, response = server.post(f"/read?{name}=classic", ENVELOPE)
    assert (status, response["error"].partition(":")[0]) == (400, f"unknown parameter '{name}'")


def test_the_server_listens_on_loopback_only_and_reports_a_port_in_use(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    addresses = [tuple(entry.laddr) for entry in sockets if entry.status == "LISTEN"]
    assert addresses == [("127.0.0.1", server.port)]
    process = run_cli("serve", "--port", server.port)
    assert (process.returncode, process.stderr.count("\n")) == (2, 1)
    assert "already in use" in process.stderr


def test_a_foreign_host_or_origin_is_refused(server):
    host = f"localhost:{server.port}"
    for expected_status, headers in [
        (403, {"Host": f"elsewhere.example:{server.port}"}),
        (403, {"Host": "localhost.example"}),
        (403, {"Origin": "http://elsewhere.example"}),
        (403, {"Origin": "http://127.0.0.1:1"}),
        (403, {"Origin": "null"}),
        (200, {"Origin": server.url}),
        (200, {"Host": host, "Origin": f"http://{host}"}),
    ]:
        assert server.post("/read", ENVELOPE, **headers)[0] == expected_status, headers


def test_an_oversized_body_or_too_many_pages_is_rejected(server):
    expected = 413, {"error": "too large: the limit is 64 MB a request"}
    assert server.post("/read", None, **{"Content-Length": str(MAX_BODY_BYTES + 1)}) == expected
    chunked_body = iter([bytes(MAX_BODY_BYTES // 4 + 1)] * 4)
    assert server.post("/read", chunked_body) == expected
    tiff = encode_pages("tiff", *[Image.new("L", (8, 8))] * (MAX_REQUEST_PAGES + 1))
    assert server.post("/read", tiff) == (
        422,
        {"error": "too long: the limit is 200 pages a request"},
    )


INCOMPLETE_REQUESTS = [
    b"",
    b"POST /read HTTP/1.1\r\nHo",
    b"POST /read HTTP/1.1\r\nHost: localhost\r\nContent-Length: 60000000\r\n\r\nabc",
]


@contextmanager
def open_connections(server, requests):
    """Yield one socket for each of `requests`, after sending it."""
    with ExitStack() as stack:
        connections = []
        for request in requests:
            connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
            connections.append(stack.enter_context(connection))
            connection.sendall(request)
        yield connections


@pytest.mark.parametrize("request_bytes", INCOMPLETE_REQUESTS, ids=["empty", "headers", "body"])
def test_idle_connections_block_no_request(server, request_bytes):
    with open_connections(server, [request_bytes] * 120):
        assert server.post("/read", ENVELOPE)[0] == 200


def test_idle_connections_time_out_but_a_client_waiting_for_its_response_does_not():
    setup_code = "import recognize.pipeline.app.serve.connections as c; c.IDLE_TIMEOUT_SECONDS = 1"
    with launch_server(setup_code=setup_code) as server, start_slow_request(server) as (pending, _):
        with open_connections(server, INCOMPLETE_REQUESTS) as connections:
            assert [connection.recv(1) for connection in connections] == [b""] * 3
        assert select.select([pending.sock], [], [], 0)[0] == []


def test_a_full_queue_refuses_requests_until_its_bodies_are_released():
    limit = len(ENVELOPE) + 2  # less than ENVELOPE plus the 3 bytes of the stalled upload
    setup_code = (
        f"import recognize.pipeline.app.serve.request_guards as g; g.MAX_BUFFERED_BYTES = {limit}"
    )
    expected = 503, {"error": "the request queue is full: retry later"}
    with launch_server(setup_code=setup_code) as server:
        with open_connections(server, INCOMPLETE_REQUESTS):
            wait_until(lambda: server.post("/read", ENVELOPE) == expected)
            assert server.post("/try/default", ENVELOPE)[0] == 200
        wait_until(lambda: server.post("/read", ENVELOPE)[0] == 200)
        assert server.post("/read", ENVELOPE)[0] == 200


@contextmanager
def start_slow_request(server):
    """Send a 100-page file. Yield the connection and the worker, once that is using the CPU."""
    page = page_factories.draw_printed_page(
        (1500, 1500), texts=[("4017 " * 12, 20, y) for y in range(40, 1500, 50)]
    )
    bilevel_page = page.point(lambda level: 255 * (level > 128), "1")
    tiff = encode_pages("tiff", *[bilevel_page] * 100, compression="group4")
    initial_cpu_seconds = {
        worker: worker.cpu_times().user for worker in server.list_worker_processes()
    }

    def list_busy_workers():
        return [
            worker
            for worker, cpu_seconds in initial_cpu_seconds.items()
            if worker.is_running() and worker.cpu_times().user > cpu_seconds + 0.1
        ]

    with server.connect() as connection:
        connection.request("POST", "/read", tiff)
        wait_until(list_busy_workers)
        yield connection, list_busy_workers()[0]


def test_a_slow_request_blocks_no_other_and_is_cancelled_on_disconnect(server):
    with start_slow_request(server) as (connection, worker):
        assert server.post("/read", ENVELOPE)[1]["pages"][0]["numbers"][0]["text"] == "78000"
        assert select.select([connection.sock], [], [], 0)[0] == []
    wait_until(lambda: not worker.is_running())


def test_a_killed_worker_fails_only_its_own_request(server):
    server.post("/read", ENVELOPE)
    with start_slow_request(server) as (connection, worker):
        worker.kill()
        response = connection.getresponse()
        assert (response.status, json.load(response)) == (500, {"error": "the worker died"})
    assert server.post("/read", ENVELOPE)[0] == 200


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_sigint_during_a_request_stops_the_server_and_its_workers():
    def reset_sigint():
        """A shell's background job ignores SIGINT, and child processes inherit that."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with (
        launch_server(start_new_session=True, preexec_fn=reset_sigint) as server,
        start_slow_request(server),
    ):
        workers = server.list_worker_processes()
        with socket.create_connection(("127.0.0.1", server.port)) as stalled:
            stalled.sendall(b"POST /read HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n")
            os.killpg(server.process.pid, signal.SIGINT)  # as a terminal does
            assert server.process.wait(60) == 130
        assert server.process.stderr.read() == "recognize: interrupted\n"
        assert psutil.wait_procs(workers, 60)[1] == []


def test_memory_does_not_grow_over_a_thousand_requests_from_eight_clients(server):
    body = encode_pages("png", draw_text_page("4017"))

    def measure_memory_after(request_count):
        """Return the resident bytes by process ID, the server's first."""
        with ThreadPoolExecutor(8) as clients:
            responses = list(
                clients.map(lambda _: server.post("/read", body)[1], range(request_count))
            )
        assert {response["pages"][0]["numbers"][0]["text"] for response in responses} == {"4017"}
        processes = [psutil.Process(server.process.pid), *server.list_worker_processes()]
        return {process.pid: process.memory_info().rss for process in processes}

    before = measure_memory_after(200)
    after = measure_memory_after(800)
    server_growth, *worker_growths = (after[pid] - before[pid] for pid in before)
    # A worker grows during its first requests. The median ignores one that started late.
    assert max(server_growth, np.median(worker_growths)) < 4_000_000


def test_only_serve_imports_the_server():
    code = (
        "import sys, recognize; from recognize.pipeline.app.cli import debug, read, serve;"
        f"recognize.read({str(SAMPLES / 'digit.png')!r});"
        "sys.exit(bool({'starlette', 'uvicorn', 'anyio'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


STRINGS = st.text(st.characters(codec="utf-8") | st.sampled_from("\\'\"\n\x7f]."))
TOML_VALUES = st.recursive(
    STRINGS | st.integers(-(2**53), 2**53) | st.floats(-1e300, 1e300) | st.booleans(),
    lambda children: st.lists(children) | st.dictionaries(STRINGS, children),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.dictionaries(
        STRINGS, st.dictionaries(STRINGS, TOML_VALUES, max_size=3), min_size=1, max_size=3
    )
)
def test_any_name_and_value_round_trip_through_toml(fields):
    toml = TemplateDraft({"version": 1}, [DraftField(*item) for item in fields.items()]).to_toml()
    assert tomllib.loads(toml) == {"version": 1, "fields": fields}


def test_a_copy_is_aligned_and_no_path_in_a_draft_is_opened(server):
    form_directory = SAMPLES / "form"
    _, draft = server.post("/template/open", (form_directory / "template.toml").read_bytes())
    draft["fields"][0]["keys"]["values"] = str(
        form_directory / "template.toml"
    )  # not a values file
    draft["keys"]["reference"] = str(SAMPLES / "envelope.png")  # not this form's image
    assert server.post("/template/check", json.dumps(draft))[1]["errors"] == []
    files = {
        "reference": form_directory / "blank.png",
        "copy": form_directory / "scans" / "copy-2.png",
    }
    encoded_files = {name: b64encode(path.read_bytes()).decode() for name, path in files.items()}
    _, response = server.post("/template/copy", json.dumps({"draft": draft, **encoded_files}))
    assert response["record"]["numbers"][0]["text"] == "78000"
    _, preview_base64 = response["preview"]["url"].split(",")
    aligned = Image.open(io.BytesIO(b64decode(preview_base64)))
    ink_mask = np.asarray(Image.open(form_directory / "blank.png")) < 100
    assert (np.asarray(aligned)[ink_mask] < 180).mean() > 0.9


@pytest.mark.parametrize("path", ["open", "check", "copy", "cell-counts", "grids"])
@pytest.mark.parametrize("body", [b"\xff", b"[1]", b'{"fields": 1}', b"[fields.a]\nbox = 1"])
def test_an_invalid_template_or_draft_is_rejected(server, path, body):
    assert server.post(f"/template/{path}", body)[0] == 400


@pytest.mark.parametrize(
    ("keys", "expected_errors"),
    [
        ({"values": "missing.txt", "column": {"1": {"values": "missing.txt"}}}, []),
        ({"rows": 0}, [(1, "rows"), (None, "checks")]),
        ({"column": {"1": 5}}, [(1, "column"), (None, "checks")]),
        ({"column": {"2": {"pattern": r"\w"}}}, [(1, "pattern")]),
        ({"rows": ["1", "x"]}, [(0, "name")]),
    ],
)
def test_a_table_error_names_its_key_and_no_path_is_opened(server, keys, expected_errors):
    field = {"name": "t.x.1", "keys": {"box": [0, 0, 9, 9]}}
    table_keys = {"box": [0, 0, 90, 90], "rows": 2, "columns": 2} | keys
    table = {"name": "t", "keys": table_keys, "isTable": True}
    draft = {"keys": {"checks": ["'t.1.2' > 0"]}, "fields": [field, table]}
    _, response = server.post("/template/check", json.dumps(draft))
    assert [(error["fieldIndex"], error["key"]) for error in response["errors"]] == expected_errors
    assert tomllib.loads(response["toml"])["tables"] == {"t": table_keys}
