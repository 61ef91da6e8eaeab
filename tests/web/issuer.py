# /// script
# dependencies = ["oidc-provider-mock==0.3.4", "authlib<1.10"]
# ///
"""An OIDC server that also checks PKCE. It needs an older authlib than ours, so `uv run` gives it its own environment.

It takes people's claims as JSON, prints its address, and serves until its input closes.
"""

import base64
import hashlib
import json
import re
import sys

import flask
import oidc_provider_mock

people = [oidc_provider_mock.User(sub=name, claims=claims) for name, claims in json.loads(sys.argv[1]).items()]
challenges = set()

with oidc_provider_mock.run_server_in_thread(require_nonce=True, user_claims=people) as server:

    @server.app.before_request
    def check_pkce():
        challenges.add(flask.request.args.get("code_challenge"))
        digest = hashlib.sha256(flask.request.form.get("code_verifier", "").encode()).digest()
        if flask.request.path == "/oauth2/token" and base64.urlsafe_b64encode(digest)[:-1].decode() not in challenges:
            return {"error": "invalid_grant"}, 400
        return None

    @server.app.after_request
    def drop_outside_links(response):
        response.set_data(re.sub(rb"<link[^>]*>", b'<link rel="icon" href="data:,">', response.get_data()))
        return response

    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    sys.stdin.read()
