"""Timings as a table, as JSON and as a chart."""

import json
import math
from dataclasses import asdict
from html import escape

from benchmark.timing import Timing

# For each workload, tfwave's timing and then its peers'.
Results = list[list[Timing]]

WIDTH, LEFT, RIGHT, ROW, MARGIN = 760, 190, 150, 20, 14
FONT = 'font-family="sans-serif" font-size="12"'


def table(results: Results) -> str:
    """Lay the timings out as a Markdown table."""
    costs = ["Time", "CPU", "Peak memory", "Providers' peak", "Launches"]
    rows = [["Workload", "Tool", *costs, "Time ratio", "CPU ratio", "Notes"]]
    rows += [
        [timing.workload, timing.tool, *_costs(timing), *map(_times, _ratios(timing, timings)), _notes(timing)]
        for timings in results
        for timing in timings
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "".join("| " + " | ".join(map(str.ljust, row, widths)) + " |\n" for row in rows)


def as_json(results: Results, machine: dict[str, object]) -> str:
    """Write the timings with their ratios to tfwave's, and what they were measured with."""
    rows = [
        asdict(timing) | dict(zip(("time_ratio", "cpu_ratio"), _ratios(timing, timings), strict=True))
        for timings in results
        for timing in timings
    ]
    return json.dumps(machine | {"timings": rows}, indent=2) + "\n"


def chart(results: Results) -> str:
    """Draw each time as a bar on a logarithmic scale."""
    exponents = [math.log10(timing.seconds) for timings in results for timing in timings]
    low, high = math.ceil(min(exponents)) - 1, math.ceil(max(exponents))

    def x_of(exponent: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (exponent - low) / (high - low)

    bars, y = [], MARGIN + ROW
    for timings in results:
        bars.append(_text(MARGIN, y, timings[0].workload, 'font-weight="bold"'))
        for timing in timings:
            end, is_ours = x_of(math.log10(timing.seconds)), timing is timings[0]
            label = _duration(timing.seconds) + ("" if is_ours else f" ({_times(_ratios(timing, timings)[0])})")
            label += ", scaled" if timing.timed_roots < timing.roots else ""
            size = f'x="{LEFT}" y="{y + 2}" width="{end - LEFT:.1f}" height="{ROW - 4}"'
            bars.append(f'<rect {size} fill="{"#0b7285" if is_ours else "#adb5bd"}"/>')
            bars += [_text(LEFT - 6, y, timing.tool, 'text-anchor="end"'), _text(end + 6, y, label)]
            y += ROW
        y += MARGIN
    grid = []
    for exponent in range(low, high + 1):
        grid.append(f'<path d="M{x_of(exponent):.1f} {MARGIN + ROW}V{y}" stroke="#e9ecef"/>')
        grid.append(_text(x_of(exponent), y, _duration(10.0**exponent), 'text-anchor="middle"'))
    height = y + ROW + MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" {FONT}>',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        _text(MARGIN, MARGIN / 2, "Time to plan every root (logarithmic scale; shorter is better)"),
    ]
    return "\n".join([*parts, *grid, *bars, "</svg>\n"])


def _costs(timing: Timing) -> list[str]:
    memory = [f"{size / 1e6:,.0f} MB" if size else "" for size in (timing.peak_bytes, timing.provider_peak_bytes)]
    return [_duration(timing.seconds), _duration(timing.cpu_seconds), *memory, str(timing.launches or "")]


def _notes(timing: Timing) -> str:
    notes = []
    if timing.disagreements:
        notes.append(f"{len(timing.disagreements)} PLANS DIFFER")
    elif timing.roots_with_values_compared is not None:
        notes.append(f"equal actions in {timing.timed_roots} roots, and values in {timing.roots_with_values_compared}")
    if timing.timed_roots < timing.roots:
        notes.append(f"scaled from {timing.timed_roots} of {timing.roots} roots")
    if timing.failed_processes:
        notes.append(f"{timing.failed_processes} of its processes failed")
    return "; ".join(notes)


def _ratios(timing: Timing, timings: list[Timing]) -> tuple[float, float]:
    return timing.seconds / timings[0].seconds, timing.cpu_seconds / timings[0].cpu_seconds


def _text(x: float, top: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{top + ROW * 0.7:.1f}" fill="#212529" {style}>{escape(text)}</text>'


def _duration(seconds: float) -> str:
    return f"{_figures(seconds)} s" if seconds >= 1 else f"{_figures(seconds * 1000)} ms"


def _times(ratio: float) -> str:
    return f"{_figures(ratio)}x"


def _figures(number: float) -> str:
    """Round to three significant figures, with no exponent."""
    return f"{float(f'{number:.3g}'):,g}"
