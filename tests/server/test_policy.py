import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnf_core import InputError
from rnf_core.server import policy
from rnf_core.server.policy import Policy, Role, SignIn, read_policy, verified_address

PROVIDER = """client_id = "rnf"
client_secret = "hush"
server_metadata_url = "http://127.0.0.1:1/.well-known/openid-configuration"
"""
UNLISTED = f"""[auth]
redirect_uri = "http://127.0.0.1:1/oauth2callback"
cookie_secret = "hush"
{PROVIDER}"""
WHOLE = UNLISTED + 'owners = ["Kim@example.org"]\n'


@pytest.fixture
def read(tmp_path):
    def read(secrets=None, address="127.0.0.1", hosts=()):
        path = tmp_path / "secrets.toml"
        if secrets is not None:
            path.write_bytes(secrets.encode() if isinstance(secrets, str) else secrets)
        return read_policy([path], address, hosts)

    return read


@pytest.mark.parametrize("variable", [None, "RNF_PASSWORD", "RNF_NO_AUTH"])
@pytest.mark.parametrize(
    ("secrets", "reason"),
    [
        (WHOLE.replace('"rnf"', '"rnf'), "line 4"),
        (WHOLE.encode("utf-8-sig"), "byte-order mark"),
        (WHOLE.encode("utf-16"), "Cannot read"),
        ("# " + WHOLE, r"outside \[auth\]"),
        (WHOLE.replace("[auth]", "[Auth]"), r"outside \[auth\]"),
        ("auth = true", "heading of a table"),
        ("[auth]", "lacks redirect_uri, cookie_secret"),
        (WHOLE.replace("client_secret", "clientsecret"), "lacks client_secret"),
        (WHOLE + '[auth.google]\nclient_id = "rnf"', r"\[auth.google\] .* lacks client_secret"),
        (WHOLE + "[auth.our_own]\n" + PROVIDER, "no underscore"),
        (UNLISTED, "needs a list"),
        (UNLISTED + "owners = []", "needs a list"),
        (UNLISTED + 'owner = ["kim@example.org"]', "needs a list"),
        (UNLISTED + 'owners = "kim@example.org"', "must be a list"),
        *(
            (WHOLE + f'reviewers = ["{entry}"]', "must be a list")
            for entry in ("*", "*@a.org", "", "a@b, c@d")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_broken_secrets_are_refused_whatever_else_is_set(read, monkeypatch, variable, secrets, reason):
    if variable:
        monkeypatch.setenv(variable, "1")
    with pytest.raises(InputError, match=reason) as refusal:
        read(secrets)
    assert "hush" not in str(refusal.value)


def test_oidc_without_its_package_is_refused(read, monkeypatch):
    monkeypatch.setattr(policy, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"streamlit\[auth\]"):
        read(WHOLE)


def test_only_this_machine_or_an_explicit_waiver_needs_no_sign_in(read, monkeypatch):
    assert read('another_apps_key = "x"', hosts=["localhost", "::1"]).sign_in is SignIn.LOCAL
    for place in ({"address": "0.0.0.0"}, {"address": None}, {"hosts": ["*"]}, {"hosts": ["audit.example"]}):
        with pytest.raises(InputError, match="needs a sign-in"):
            read(**place)
    monkeypatch.setenv("RNF_NO_AUTH", "1")
    assert read(address="0.0.0.0").sign_in is SignIn.WAIVED


def test_each_password_gives_its_own_role_and_none_may_be_empty_or_shared(read, monkeypatch):
    monkeypatch.setenv("RNF_PASSWORD", "")
    with pytest.raises(InputError, match="set, but empty"):
        read()
    monkeypatch.setenv("RNF_REVIEWER_PASSWORD", "lesser")
    assert [read().role_of_password(typed) for typed in ("", "lesser")] == [None, Role.REVIEWER]
    rules = read('RNF_PASSWORD = "größer"')
    assert [rules.role_of_password(typed) for typed in ("größer", "Lesser")] == [Role.OWNER, None]
    with pytest.raises(InputError, match="are the same"):
        read('RNF_PASSWORD = "lesser"')


def test_an_address_outranks_its_domain_and_lookalikes_get_nothing(read):
    lists = 'owners = ["Kim@example.org", "@staff.org", "both.org"]\n'
    lists += 'reviewers = ["example.org", "intern@staff.org", "both.org"]\n'
    rules = read(f"{UNLISTED}{lists}[auth.microsoft]\n{PROVIDER}")
    assert rules.providers == [None, "microsoft"]
    roles = {
        "kim@EXAMPLE.org": Role.OWNER,
        "any@staff.org": Role.OWNER,
        "any@example.org": Role.REVIEWER,
        "intern@staff.org": Role.REVIEWER,
        "any@both.org": Role.REVIEWER,
        "\N{KELVIN SIGN}im@example.org": Role.REVIEWER,
    }
    strangers = ["", "staff.org", "@staff.org", "a@sub.staff.org", "a@staff.org.com", "a@kim@example.org"]
    assert {address: rules.role_of_address(address) for address in roles} == roles
    assert not any(map(rules.role_of_address, strangers))


@given(st.lists(st.sampled_from(["a", "b.org", "@", ".", " ", "\n", "B"]), max_size=6).map("".join))
def test_whoever_is_admitted_has_one_mailbox_at_the_listed_domain(address):
    is_admitted = Policy(SignIn.OIDC, listed={"b.org": Role.OWNER}).role_of_address(address) is not None
    assert is_admitted == (address.count("@") == 1 and address.endswith("@b.org") and address != "@b.org")


def test_only_an_address_that_the_provider_vouches_for_counts():
    for claims in ({"email_verified": True}, {"email_verified": "true"}, {"xms_edov": True}):
        assert verified_address(claims | {"email": "a@b.org"}) == "a@b.org"
        assert verified_address(claims) is None
    for claims in ({}, {"email_verified": False}, {"email_verified": "false"}):
        assert verified_address(claims | {"email": "a@b.org"}) is None
