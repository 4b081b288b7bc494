"""The few calls to the API server, through the official client."""

from __future__ import annotations

import json
import os
import ssl
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml
from ansible import constants

from ....module_utils._core.error import FleetError, Unanswered
from ..interface import Forbidden, NoCluster

Document = dict[str, Any]

MANAGER = "gpufleet.nvidia"  # the server notes under this name which fields we have set
_ANSWER_SECONDS = 30
_PAGE = 500
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class Rejected(FleetError):
    """The server has answered with an error."""

    def __init__(self, message: str, code: int, status: Document) -> None:
        super().__init__(message)
        self.code = code
        self.status = status


def _library(name: str) -> Any:
    """Only those who use Kubernetes need it, and it takes most of a second to load."""
    try:
        return import_module(f"kubernetes.{name}")
    except ImportError as problem:
        raise NoCluster(
            f"The controller's Python lacks the client for Kubernetes ({problem}). "
            f"Install it: {sys.executable} -m pip install kubernetes."
        ) from None


def _kubeconfig(given: str | None) -> str:
    paths = given or os.environ.get("KUBECONFIG") or "~/.kube/config"
    if any(Path(path).expanduser().is_file() for path in paths.split(os.pathsep)):
        return paths
    raise NoCluster(f"The controller has no kubeconfig at {paths}.")


def _load(paths: str, context: str | None) -> Any:
    client, config = _library("client"), _library("config")
    settings = client.Configuration()
    settings.host = ""  # or a cluster without a server would be looked for on localhost
    # The client puts keys in temporary files, and a worker ends without running the handler that removes them.
    tempfile.tempdir = constants.DEFAULT_LOCAL_TMP
    try:
        config.load_kube_config(paths, context, settings)
    except yaml.YAMLError:  # its text would quote the file, which has secrets
        raise NoCluster(f"The kubeconfig {paths} is not valid YAML.") from None
    except (config.ConfigException, OSError, ValueError, TypeError, KeyError, AttributeError) as problem:
        raise NoCluster(f"The kubeconfig {paths} cannot be used: {problem}.") from None
    if not settings.host:
        raise NoCluster(f"The kubeconfig {paths} names no server for its context.")
    # A token that was saved to a file ends in a newline. kubectl ignores that, and the client would send it.
    read_token = settings.get_api_key_with_prefix
    settings.get_api_key_with_prefix = lambda *names, **keywords: (read_token(*names, **keywords) or "").strip()
    settings.retries = 0
    return client.ApiClient(settings)


def _status_in(body: str | bytes | None) -> Document:
    """A proxy in front of the server may answer with anything."""
    with suppress(ValueError):
        status = json.loads(body or "")
        if isinstance(status, dict):
            return status
    return {}


def _is_untrusted(problem: BaseException | None) -> bool:
    while problem and not isinstance(problem, ssl.SSLCertVerificationError):
        problem = problem.__cause__ or problem.__context__
    return problem is not None


class Api:
    def __init__(self, kubeconfig: str | None, context: str | None) -> None:
        self._paths = _kubeconfig(kubeconfig)
        self._context = context or None
        self._client = _load(self._paths, self._context)

    @property
    def server(self) -> str:
        return str(self._client.configuration.host)

    def _rejection(self, what: str, problem: Any) -> FleetError:
        status = _status_in(problem.body)
        words = str(status.get("message") or problem.reason).rstrip(".")
        settings = self._client.configuration
        # If a credential plugin fails, the client only logs that, and goes on without credentials.
        is_anonymous = not settings.api_key and not settings.cert_file
        if is_anonymous and problem.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            message = f"{self._paths} gave no credentials for {self.server}. Its credential plugin may have failed."
            return Rejected(message, HTTPStatus.UNAUTHORIZED, status)
        if problem.status == HTTPStatus.UNAUTHORIZED:
            message = f"{self.server} does not accept the credentials in {self._paths}. They may have expired."
            return Rejected(message, HTTPStatus.UNAUTHORIZED, status)
        return Rejected(f"{self.server} refused to {what}: {words}.", problem.status or 0, status)

    def _send(self, what: str, group: str, method: str, *arguments: Any, **keywords: Any) -> Document:
        client = _library("client")
        call = getattr(getattr(client, group)(self._client), method)
        try:
            # Plain JSON: the client's models are slow to build, and reject what a newer server adds.
            response = call(*arguments, _preload_content=False, _request_timeout=_ANSWER_SECONDS, **keywords)
            document: Document = json.loads(response.data)
        except client.ApiException as problem:
            raise self._rejection(what, problem) from None
        except (import_module("urllib3").exceptions.HTTPError, OSError, json.JSONDecodeError) as problem:
            cause = getattr(problem, "reason", problem)
            if _is_untrusted(problem):
                raise FleetError(f"The certificate of {self.server} does not fit {self._paths}: {cause}.") from None
            raise Unanswered(f"{self.server} could not be asked to {what}: {cause}.") from None
        except ValueError:  # its text would quote the token
            raise FleetError(f"A request to {what} could not be formed. Check the token in {self._paths}.") from None
        return document

    def _attempt(self, what: str, *call: Any, **keywords: Any) -> Document:
        try:
            return self._send(what, *call, **keywords)
        except Rejected as rejection:
            if rejection.code != HTTPStatus.UNAUTHORIZED:
                raise
        # A drain may outlast a token, and the file or its plugin may have a new one by now.
        self._client = _load(self._paths, self._context)
        return self._send(what, *call, **keywords)

    def _ask(self, what: str, *call: Any, **keywords: Any) -> Document:
        try:
            return self._attempt(what, *call, **keywords)
        except Rejected as rejection:
            if rejection.code == HTTPStatus.FORBIDDEN:
                raise Forbidden(str(rejection)) from None
            if not rejection.code or rejection.code in _PASSING or rejection.code >= HTTPStatus.INTERNAL_SERVER_ERROR:
                raise Unanswered(str(rejection)) from None
            raise

    def _list(self, what: str, *call: Any, **keywords: Any) -> Iterator[Document]:
        while True:
            page = self._ask(what, *call, limit=_PAGE, **keywords)
            yield from page["items"] or ()
            keywords["_continue"] = page["metadata"].get("continue")
            if not keywords["_continue"]:
                return

    def node(self, name: str) -> Document | None:
        try:
            return self._ask(f"show the node {name}", "CoreV1Api", "read_node", name)
        except Rejected as rejection:
            if rejection.code == HTTPStatus.NOT_FOUND:
                return None
            raise

    def nodes(self) -> Iterator[Document]:
        return self._list("list the nodes", "CoreV1Api", "list_node")

    def pods(self, node: str, may_be_stale: bool = False) -> Iterator[Document]:
        """For a list that is up to date, an older server reads all of the cluster's pods from etcd."""
        call = ("CoreV1Api", "list_pod_for_all_namespaces")
        what, selector = f"list the pods of {node}", f"spec.nodeName={node}"
        if may_be_stale:
            return iter(self._ask(what, *call, field_selector=selector, resource_version="0")["items"] or ())
        return self._list(what, *call, field_selector=selector)

    def daemon_sets(self) -> Iterator[Document]:
        return self._list("list the DaemonSets", "AppsV1Api", "list_daemon_set_for_all_namespaces")

    def patch_node(self, name: str, patch: Document) -> bool:
        """False if the node has changed since the version that the patch names."""
        try:
            self._ask(f"change the node {name}", "CoreV1Api", "patch_node", name, patch, field_manager=MANAGER)
        except Rejected as rejection:
            if rejection.code == HTTPStatus.CONFLICT:
                return False
            raise
        return True

    def evict(self, namespace: str, name: str, uid: str, is_trial: bool = False) -> Document | None:
        """Return the server's Status if it declines for now. The uid spares a new pod of the same name."""
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": name, "namespace": namespace},
            "deleteOptions": {"preconditions": {"uid": uid}, "dryRun": ["All"] if is_trial else []},
        }
        call = ("CoreV1Api", "create_namespaced_pod_eviction", name, namespace, eviction)
        try:
            self._attempt(f"evict the pod {namespace}/{name}", *call)
        except Rejected as rejection:
            if rejection.code == HTTPStatus.UNAUTHORIZED:
                raise
            is_gone = rejection.code in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT)
            return None if is_gone else {"message": str(rejection)} | rejection.status
        return None

    def may(self, verb: str, group: str, resource: str) -> bool:
        kind, __, part = resource.partition("/")
        attributes = {"verb": verb, "group": group, "resource": kind, "subresource": part}
        review = {"spec": {"resourceAttributes": attributes}}
        answer = self._ask("check the rights", "AuthorizationV1Api", "create_self_subject_access_review", review)
        return bool(answer["status"]["allowed"])
