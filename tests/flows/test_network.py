"""A company's network: a proxy in the shell, and a certificate authority of its own."""

import pytest

from opensrcer.sandbox.address import Origin
from opensrcer.sandbox.certificates import Authority
from tests import sample
from tests.user import CLOSED_PORT


@pytest.fixture
def company(me, serve, hub, tmp_path):
    """A model and a GitHub, both on HTTPS. Gives the model, the issue, and the authority's certificate."""
    authority, model = Authority(), serve(me)
    for standin, server in ((model, model._http), (hub, hub._server)):
        standin.url = standin.url.replace("http:", "https:")
        server.socket = authority.context(Origin.of(standin.url)).wrap_socket(server.socket, server_side=True)
    hub.api = f"{hub.url}/api/v3"
    me.env |= hub.env | {"OPENSRCER_BASE_URL": model.url, "OPENSRCER_GITHUB_URL": hub.url}
    me.env |= dict.fromkeys(("HTTPS_PROXY", "http_proxy"), CLOSED_PORT)
    (tmp_path / "company.pem").write_text(authority.certificate)
    issue = hub.add_repo("acme/stats", sample.FILES).add_issue(*sample.ISSUE.split("\n\n"))
    return model, issue, str(tmp_path / "company.pem")


def test_one_variable_trusts_a_certificate_for_the_model_github_and_git(me, company):
    model, issue, certificate = company
    done = me.json("fix", issue.url, "--publish", SSL_CERT_FILE=certificate)
    assert done["outcome"] == "published", done["reason"]
    assert done["cost_usd"] == model.bill


def test_an_unknown_certificate_gets_no_key_and_is_named(me, company, hub, fix):
    model, issue, _ = company
    for done in (me.json("fix", issue.url, code=1), fix(me, code=1)):
        assert (done["outcome"], done["cost_usd"]) == ("error", 0)
        assert "SSL_CERT_FILE" in done["reason"]
    assert model.requests == hub.calls == []
