"""What `sennet info` says of the plan for a model."""


def tuned_plan(sennet, path, *options):
    """The report, for a model that must leave no step to an operator's plain loop."""
    report = sennet("info", path, "--format", "json", *options).json()
    plain = [step["ops"] for step in report["steps"] if step["kernel"] in ("plain", "dynamic")]
    assert not plain
    return report
