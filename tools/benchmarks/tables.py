"""Results as Markdown tables."""

import click

from appliance.evaluation.rates import Rate


def percent(rate: Rate | None) -> str:
    return f"{rate.value:.2%} ({100 * rate.low:.1f} to {100 * rate.high:.1f})" if rate else "-"


def head(*titles: str) -> None:
    click.echo()
    row(*titles)
    click.echo("|---" * len(titles) + "|")


def row(*cells: object) -> None:
    click.echo(f"| {' | '.join(map(str, cells))} |")
