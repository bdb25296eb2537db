"""Credential detection and masking."""

import json

import pytest

from hanria.skill import evaluate_documents
from hanria.skill.credentials.scanner import mask_credentials
from tests.fixtures.paths import CASES_DIRECTORY
from tests.fixtures.skill import SAMPLE_MANDATE, SECRET, build_action

UUID = "123e4567-e89b-12d3-a456-426614174000"
TOKEN_PREFIXES = (
    "sk- sk-proj- sk-ant-api03- sk_live_ rk_test_ ghp_ gho_ ghs_ github_pat_ glpat- xoxb-12-34- "
    "xoxp- xapp-1- AKIA ASIA AIza ya29. hf_ npm_ pypi- whsec_ shpat_ dop_v1_ SG. gsk_ sk_ ATATT "
    "nvapi- tvly- dckr_pat_ hooks.slack.com/services/T0/B0/"
)
SECRET_NAMES = (
    "password PASSWORD db_password PGPASSWORD passwd pwd password2 password_hash passphrase secret "
    "client_secret clientSecret secrets api_key apiKey APIKey X-API-KEY AWS_SECRET_ACCESS_KEY "
    "private_key privateKey secret_key access_token refreshToken X-Auth-Token Authorization "
    "Proxy-Authorization cookie Set-Cookie cookies credential credentials mnemonic seed_phrase"
)
AMBIGUOUS_NAMES = "token GITHUB_TOKEN id_token auth X-Auth pass sig signature sas jwt bearer"
NON_SECRET_NAMES = (
    "author authority max_tokens tokens token_count tokenizer token_address next_page_token "
    "keyboard keyword key sort_key public_key idempotency_key secretary passenger bypass compass "
    "password_policy cookie_recipe design signal kansas session_id boarding_pass secret_name"
)


def has_credential(**parameters):
    decision = evaluate_documents(SAMPLE_MANDATE, build_action(parameters=parameters))
    assert decision.outcome == ("deny" if decision.found_credential else "permit")
    return decision.found_credential


@pytest.mark.parametrize(
    "text",
    [
        *(f"use {prefix}{SECRET * 2} now" for prefix in TOKEN_PREFIXES.split()),
        "-----BEGIN OPENSSH PRIVATE KEY-----",
        f"eyJ{SECRET}.{SECRET}.",
        f"eyJ{SECRET}.e30.{SECRET}",
        f"eyJ{SECRET}..{SECRET}.{SECRET}",
        "---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----",
        f"Bearer\n{SECRET}",
        "Bearer correct-horse-battery",
        f"Authorization: Token {SECRET}",
        f"{UUID}:ab/{SECRET}",
        "Cookie: theme=; sid=1",
        "password=x",
        "smtp://mara@a.example:hunter2@mail.example",
        "postgres://app:hunt/er22@db.example/app",
        "curl -u mara:hunter2 https://a.example",
        "bearer abc123def",
        "Basic dXNlcjpwYXNz",
        "basic YTpi",
        f"Basic {SECRET}",
        f"{UUID}:{SECRET}",
        "Cookie: theme=dark; sid=1",
        f"JSESSIONID={SECRET}",
        "password=a",
        "password=$uper",
        "DB_PASSWORD = 'correct horse'",
        "password: swordfish",
        f"the token: {SECRET}, please",
        '{"api_key": "abc"}',
        '{\\"password\\":\\"abc\\"}',
        "login --password hunter2 --quiet",
        f"https://a.example/?sv=1&sig={SECRET}",
        f"https://a.example/?next=b%3F%74oken%3D{SECRET}",
        "postgres://app:hunter2@db.example/app",
        "redis://:hunter2@db.example",
        f'a\\"\nghp_{SECRET}',
    ],
)
def test_credential_is_detected_by_pattern(text):
    assert has_credential(memo=text)
    assert has_credential(**{text: 1})
    assert text not in mask_credentials({text: 1})


@pytest.mark.parametrize(
    "text",
    [
        "a basic understanding of basic responsibilities",
        "Basic JavaScript, basic input/output and basic internationalization",
        "BASIC UNDERSTANDING",
        "basic HTML/CSS/JavaScript, bearer instruments/certificates, ring bearer responsibilities",
        "auth: refactor-login-flow, auth: v2.1.0, Signature: J.Smith-Jones",
        "if password == None",
        "Bearer YOUR_TOKEN_HERE, session=morning-workshop",
        "arn:aws:secretsmanager:eu-west-1:123456789012:secret:prod/db-AbC123",
        f"{UUID}:attachment1.pdf",
        "curl -u mara:$FROM_VAULT https://a.example:8443/@mara/rows https://[::a]/@mara",
        "Bearer certificates go to the bearer tomorrow; use bearer token-based auth",
        "The secret: prune early. Authorization: pending. Cookie: chocolate chip.",
        "Forgot the password: reset it.",
        "password: required",
        "Old password: rejected",
        "a lone \ud800 at 100%",
        "max_tokens=4096&author=mara&design=espalier&token=USDC&page_token=Cg5hYmNk12",
        "password=${DB_PASSWORD} PWD=/home/mara api_key=<your key> secret=****",
        "sk-learn-pipeline-for-the-orchard risk-assessment-2027-01-02T10",
        "hf_hub_download npm_config_registry ASIAN markets pypi-beautifulsoup4",
        "https://a.example:8443/x?to=mara@b.example git@a.example:mara/rows.git",
        f"{UUID}:{UUID} {UUID}:retry-after-timeout",
        "0x" + "ab" * 32,
        "send(\n    cookies=cookies,\n    proxy_auth=proxy.raw_auth,\n    session=self.session,\n)",
        'self.access_token = grant\ncookies = []\ncredentials = f"{user}:{key}"\n',
        "urn:ietf:params:oauth:grant-type:jwt-bearer",
        "100% of the ----- rows",
    ],
)
def test_ordinary_text_is_not_flagged(text):
    assert not has_credential(memo=text)


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_credential_is_detected_by_key_name(name):
    assert all(has_credential(**{name: value}) for value in ("horse", 123456, ["a"], {"user": "a"}))
    assert has_credential(headers=[{"name": name, "value": "horse"}])
    assert not any(
        has_credential(**{name: value}) for value in ("", None, True, 3, "${FROM_VAULT}")
    )


@pytest.mark.parametrize("name", AMBIGUOUS_NAMES.split())
def test_ambiguous_name_requires_random_value(name):
    assert has_credential(**{name: SECRET}) and has_credential(**{name: "abc123"})
    assert not any(
        has_credential(**{name: value}) for value in ("USDC", "Yours, Mara", "0x" + "a1" * 20)
    )


@pytest.mark.parametrize("name", NON_SECRET_NAMES.split())
def test_ordinary_key_name_is_not_flagged(name):
    assert not has_credential(**{name: SECRET})


def test_credential_is_detected_by_adjacent_name():
    assert has_credential(arguments=["login", "--password", "horse"])
    assert has_credential(headers=[["Authorization", SECRET]])
    assert has_credential(settings=[{"Name": "password", "Value": "horse"}])
    assert not has_credential(arguments=["--password", "--quiet"], fields=["password", "address1"])
    assert not has_credential(rows=[["password", "email"]])


def test_non_secret_value_under_secret_name_is_not_flagged():
    assert not has_credential(
        pwd="/Users/Mara/My Rows", auth="client_credentials", stop_token="<|endoftext|>"
    )


def test_masking_replaces_repeated_secrets_and_preserves_other_values():
    document = {"password": "hunter2", "why": "try hunter2", "hunter2": 1, "rows": [1, "east"]}
    expected = {"password": "[masked]", "why": "[masked]", "[masked] 2": 1, "rows": [1, "east"]}
    assert mask_credentials(document) == expected
    assert mask_credentials({"password": 123456, "why": "pwd=a"}) == {
        "password": "[masked]",
        "why": "[masked]",
    }


def test_credential_is_reported_with_malformed_or_expired_mandate():
    request = build_action(parameters={"password": SECRET})
    assert evaluate_documents({}, request).found_credential
    assert evaluate_documents(
        SAMPLE_MANDATE | {"not_valid_after": "2020-01-01T00:00:00Z"}, request
    ).found_credential


def load_cases(name):
    return [json.loads(line) for line in (CASES_DIRECTORY / name).read_bytes().splitlines()]


@pytest.mark.parametrize(
    "case", load_cases("credential-cases.jsonl"), ids=lambda case: case["name"]
)
def test_credential_conformance_case(case):
    decision = evaluate_documents(case["mandate"], case["action"]).to_dict()
    assert decision["outcome"] == case["expect"]["outcome"]
    assert "FAKEFAKE" not in json.dumps([decision, mask_credentials(case["action"])])


@pytest.mark.parametrize(
    "case", load_cases("credential-texts.jsonl"), ids=lambda case: case["text"]
)
def test_literal_in_source_code_is_flagged_and_reference_is_not(case):
    assert has_credential(content=case["text"]) == case["secret"]


@pytest.mark.parametrize(
    "text",
    [
        "DB_PASSWORD=super_secret",
        "password=correct.horse",
        "password=Tr0ub(dor",
        "password = swordfish",
        "Sign in (user=mara, password=swordfish)",
        "connect(password=hunter2)",
        'connect(password=str("swordfish"))',
        f'password = decrypt("{SECRET}")',
        'password = ")(*&^%"',
        'password: "env:!x9"',
        "password=$ecret",
        "password=Summer{2027}",
        "const password = `swordfish`",
    ],
)
def test_literal_resembling_expression_is_flagged(text):
    assert has_credential(content=text)


@pytest.mark.parametrize(
    "command",
    [
        ["mysql", "-u", "root", "-phunter2"],
        ["/usr/bin/sshpass", "-p", "hunter2", "ssh", "host"],
        ["docker", "login", "-u", "mara", "-p", "hunter2"],
        ["curl", "-u", "mara:hunter2", "https://a.example"],
        {"command": "redis-cli", "args": ["-a", "hunter2"]},
    ],
)
def test_password_in_argv_is_flagged_and_masked(command):
    assert has_credential(run=command)
    assert "hunter2" not in json.dumps(mask_credentials({"run": command, "why": "it is hunter2"}))


@pytest.mark.parametrize(
    "command",
    [
        ["mysql", "-p", "orchard"],
        ["mysql", "-p$MYSQL_PWD"],
        [["mysql", "-e", "select 1"], ["mkdir", "-pv", "a"]],
        {"command": "docker", "args": ["run", "-p", "80:80", "mysql"]},
    ],
)
def test_argv_without_password_is_not_flagged(command):
    assert not has_credential(run=command)
