"""docs/openapi.yaml and the server say the same."""
import jsonschema
import yaml
from harness import PROJECT


def closed(node):
    """A copy in which an object has only the members that are documented, unless it says so."""
    if isinstance(node, list):
        return [closed(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {**({"additionalProperties": False} if "properties" in node else {}),
            **{key: closed(value) for key, value in node.items()}}


API = closed(yaml.safe_load((PROJECT / "docs/openapi.yaml").read_text()))
RESOLVER = jsonschema.RefResolver.from_schema(API)
OPERATIONS = [(method.upper(), path, operation) for path, methods in API["paths"].items()
              for method, operation in methods.items()]


def conforms(value, schema):
    jsonschema.Draft202012Validator(schema, resolver=RESOLVER).validate(value)


def ask(agent, method, path, operation, query=(), body=None, **options):
    """Makes the documented example, holds the reply against the file, and returns its status."""
    query = {**{p["name"]: p["example"] for p in operation.get("parameters", [])
                if "example" in p}, **dict(query)}
    for content in operation.get("requestBody", {"content": {}})["content"].values():
        conforms(content["example"], content["schema"])
        body = body or content["example"]
    target = path + "".join(f"{'&' if n else '?'}{key}={query[key]}" for n, key in enumerate(query))
    reply = agent.request(method, target, body, **options)
    response = operation["responses"].get(str(reply.status))
    assert response, f"{method} {target}: {reply.status} is not documented: {reply.text}"
    if "$ref" in response:
        response = RESOLVER.resolve(response["$ref"])[1]
    kind = reply.headers.get_content_type()
    conforms(reply.json if kind == "application/json" else reply.text,
             response["content"][kind]["schema"])
    return reply.status


def test_both_have_the_same_routes(agents, small):
    assert sorted(agents(small).get("/")["routes"]) == sorted(
        f"{method} {path}" for method, path, _ in OPERATIONS)


def test_every_example_and_choice_gets_the_documented_reply(agents, node):
    node.inject("slow-cable", "mlx5_1")
    node.inject("xid", "gpu0")
    agent = agents(node, node.spec)
    agent.push("boot_grace: 1m")
    for method, path, operation in OPERATIONS:
        assert ask(agent, method, path, operation) == 200
        for parameter in operation.get("parameters", []):
            for choice in parameter["schema"].get("enum", []):
                assert ask(agent, method, path, operation, {parameter["name"]: choice}) == 200


def test_refusals_are_the_documented_ones(agents, small, work):
    (work / "token").write_text("secret")
    guarded, read_only = agents(small, config={"token_file": work / "token"}), agents(small)
    for method, path, operation in OPERATIONS:
        writes = "security" in operation
        assert ask(guarded, method, path, operation, tcp=True) == (401 if writes else 200)
        assert ask(read_only, method, path, operation, tcp=True) == (403 if writes else 200)
        if "requestBody" in operation:
            assert ask(guarded, method, path, operation, body="{") == 400
