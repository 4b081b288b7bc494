"""The official client, with kubeconfigs as people have them, against a server that fails as API servers do."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from ansible_collections.gpufleet.nvidia.plugins.module_utils._core.error import FleetError, Unanswered
from ansible_collections.gpufleet.nvidia.plugins.module_utils._core.hold import Hold
from ansible_collections.gpufleet.nvidia.plugins.module_utils._core.presence import ClusterNode
from ansible_collections.gpufleet.nvidia.plugins.plugin_utils._schedulers.interface import Forbidden, NoCluster
from ansible_collections.gpufleet.nvidia.plugins.plugin_utils._schedulers.kubernetes.api import Api
from ansible_collections.gpufleet.nvidia.plugins.plugin_utils._schedulers.kubernetes.drain import KubernetesDrain
from kubernetes_cases import HERE, node
from lab.kubernetes import kubeconfig

TOKEN = "s3cret-token"
NODE = (200, {"kind": "Node"})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((parse_qs(urlsplit(self.path).query), self.headers["Authorization"]))
        code, body = self.server.answers.pop(0)
        self.send_response(code)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answers, server.config = [], [], tmp_path / "config"
        text = kubeconfig(f"http://127.0.0.1:{server.server_port}", TOKEN)
        server.config.write_text(yaml.safe_dump(json.loads(text)))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def api_of(server, *answers):
    server.answers += answers
    return Api(str(server.config), None)


def test_a_list_is_read_to_its_last_page(server):
    pages = [{"items": [1, 2], "metadata": {"continue": "next"}}, {"items": [3], "metadata": {}}]
    assert list(api_of(server, *((200, page) for page in pages)).pods("gpu1")) == [1, 2, 3]
    assert server.requests[1][0] == {"continue": ["next"], "fieldSelector": ["spec.nodeName=gpu1"], "limit": ["500"]}


@pytest.mark.parametrize(
    ("answers", "may_pass", "words"),
    [
        ([(401, {}), (401, {})], False, "does not accept the credentials"),
        ([(403, {"message": "nodes is forbidden"})], True, "refused to show the node gpu1: nodes is forbidden."),
        ([(422, {"message": "the patch is invalid"})], False, "the patch is invalid"),
        ([(429, {})], True, "Too Many Requests"),
        ([(500, {"message": "etcdserver: leader changed"})], True, "leader changed"),
        ([(502, b"<html>")], True, "Bad Gateway"),
        ([(200, b'{"kind": "No')], True, "could not be asked"),
    ],
)
def test_a_fault_is_named(server, answers, may_pass, words):
    with pytest.raises(FleetError) as raised:
        api_of(server, *answers).node("gpu1")
    assert isinstance(raised.value, Unanswered) is may_pass
    assert words in str(raised.value)
    assert TOKEN not in str(raised.value)


@pytest.mark.parametrize(
    "call",
    [
        lambda api: api.node("gpu1"),
        lambda api: list(api.nodes()),
        lambda api: list(api.pods("gpu1")),
        lambda api: list(api.pods("gpu1", may_be_stale=True)),
        lambda api: list(api.daemon_sets()),
        lambda api: api.patch_node("gpu1", {}),
        lambda api: api.may("get", "", "nodes"),
    ],
)
def test_a_denial_is_told_from_silence(server, call):
    with pytest.raises(Forbidden, match="no such right"):
        call(api_of(server, (403, {"message": "no such right"})))


def test_a_renewed_token_is_taken_up(server):
    api = api_of(server, (401, {}), NODE)
    server.config.write_text(server.config.read_text().replace(TOKEN, "fresh"))
    assert api.node("gpu1") == NODE[1]
    assert [token for _, token in server.requests] == [f"Bearer {TOKEN}", "Bearer fresh"]


@pytest.mark.parametrize(
    ("answer", "objection"),
    [
        ((201, {}), None),
        ((404, {}), None),
        ((409, {}), None),
        ((429, {"message": "a budget"}), "a budget"),
        ((500, {"message": "two budgets"}), "two budgets"),
        ((403, {"message": "the namespace is being terminated"}), "the namespace is being terminated"),
    ],
)
def test_an_eviction_that_is_declined_is_no_error(server, answer, objection):
    status = api_of(server, answer).evict("ns", "pod", "uid")
    assert (status and status["message"]) == objection


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: f"# Zoë's cluster\n---\n{text}".encode(),
    ],
)
def test_a_kubeconfig_as_people_save_it(server, saved):
    server.config.write_bytes(saved(server.config.read_text()))
    assert api_of(server, NODE).node("gpu1") == NODE[1]


@pytest.mark.parametrize(
    "spoilt",
    [
        lambda text: b"",
        lambda text: b"some words",
        lambda text: b"- a list",
        lambda text: text.encode("utf-16"),
        lambda text: text.replace(TOKEN, f"{TOKEN}: [").encode(),
        lambda text: text.replace("current-context: lab", "current-context: other").encode(),
        lambda text: text.replace("server:", "address:").encode(),
    ],
)
def test_a_kubeconfig_that_cannot_be_used_is_named_and_not_quoted(server, spoilt):
    server.config.write_bytes(spoilt(server.config.read_text()))
    with pytest.raises(FleetError, match=f"The kubeconfig {server.config} ") as raised:
        api_of(server)
    assert TOKEN not in str(raised.value)


def test_several_kubeconfigs_in_the_environment(server, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", f"/nonexistent:{server.config}")
    server.answers.append(NODE)
    assert Api(None, "lab").node("gpu1") == NODE[1]


def test_the_client_s_absence_is_said(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "kubernetes.client", None)
    with pytest.raises(NoCluster, match="pip install kubernetes"):
        api_of(server)


def use_user(server, **user):
    config = yaml.safe_load(server.config.read_text())
    config["users"][0]["user"] = user
    server.config.write_text(yaml.safe_dump(config))


def test_a_token_file_may_end_in_a_newline(server, tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    use_user(server, tokenFile="token")
    assert api_of(server, NODE).node("gpu1") == NODE[1]
    assert server.requests[0][1] == f"Bearer {TOKEN}"


def test_a_token_that_cannot_be_sent_is_not_quoted(server):
    use_user(server, token=f"{TOKEN}\nmore")
    with pytest.raises(FleetError, match="Check the token in") as raised:
        api_of(server).node("gpu1")
    assert TOKEN not in str(raised.value)


def test_a_credential_plugin_that_fails_is_suspected(server):
    use_user(server, exec={"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "false"})
    with pytest.raises(FleetError, match="Its credential plugin may have failed"):
        api_of(server, (403, {}), (403, {})).evict("ns", "pod", "uid")


def test_a_node_of_the_same_name_in_another_cluster_is_left_alone(server):
    other = {"metadata": {"name": "gpu1", "resourceVersion": "1"}, "status": {"nodeInfo": {"machineID": "other"}}}
    drain = KubernetesDrain(api_of(server, (200, other)), ClusterNode("kubernetes", "gpu1", node().identity), False)
    with pytest.raises(FleetError, match="is another machine"):
        drain.take(Hold("a", "why"), HERE)
