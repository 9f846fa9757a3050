import time

from rnf_core.server.passes import PASS_SECONDS, holder, oidc_pass, pass_cookie, password_pass, revoke
from rnf_core.server.policy import Policy, Role, SignIn

PASSWORDS = Policy(SignIn.PASSWORD, {Role.OWNER: "first", Role.REVIEWER: "second"})
OIDC = Policy(SignIn.OIDC, listed={"example.org": Role.OWNER})


def test_a_pass_cannot_be_altered_and_lapses(monkeypatch):
    issued, owners = password_pass(PASSWORDS, Role.REVIEWER, "Zoë"), password_pass(PASSWORDS, Role.OWNER, "")
    assert (holder(PASSWORDS, issued).role, holder(PASSWORDS, issued).name) == (Role.REVIEWER, "Zoë")
    promoted = f"{owners.rpartition('.')[0]}.{issued.rpartition('.')[2]}"
    for text in (None, "", ".", "é.é", "9" + issued, issued[:-2], promoted):
        assert holder(PASSWORDS, text) is None
    assert holder(Policy(SignIn.PASSWORD, {Role.OWNER: "first"}), issued) is None
    assert holder(OIDC, password_pass(PASSWORDS, Role.REVIEWER, "ann@example.org")) is None
    later = time.time() + PASS_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert holder(PASSWORDS, issued) is None


def test_signing_out_ends_only_that_pass():
    first, second, third = (password_pass(PASSWORDS, Role.OWNER, "ann") for _ in range(3))
    for text in (first, second):
        revoke(holder(PASSWORDS, text))
    assert [bool(holder(PASSWORDS, text)) for text in (first, second, third)] == [False, False, True]


def test_an_id_token_gives_no_second_pass_once_the_first_has_ended():
    claims = {"sub": "1", "email": "ann@example.org", "email_verified": True, "iat": int(time.time())}
    revoke(holder(OIDC, oidc_pass(OIDC, claims)))
    assert holder(OIDC, oidc_pass(OIDC, claims)) is None
    assert holder(OIDC, oidc_pass(OIDC, claims | {"iat": claims["iat"] - PASS_SECONDS - 1})) is None
    assert holder(OIDC, oidc_pass(OIDC, claims | {"nonce": "new"})).role is Role.OWNER


def test_two_dashboards_on_one_host_do_not_share_a_cookie(tmp_path, monkeypatch):
    first = pass_cookie()
    assert pass_cookie() == first
    monkeypatch.setenv("RNF_WORKSPACE", str(tmp_path / "other"))
    assert pass_cookie() != first
