"""What `relight` and `normalize` do with a folder."""

import argparse
import json
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from facelight.cli import options
from facelight.cli.output import complain, printable

if TYPE_CHECKING:
    from facelight.jobs.folder import Outcome
    from facelight.jobs.tasks import Task

REPORT_VERSION = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("folders").add_argument
    add("--jobs", type=options.whole_number(1), metavar="N", help="cores to use (default: all)")
    add("--report", type=Path, metavar="FILE", help="write what became of each photo, as JSON")
    add("--ray", metavar="ADDRESS", help="work on a Ray cluster, such as auto or HOST:6379")


def run(args: argparse.Namespace, source: Path, task: "Task", verb: str, masks: Path | None) -> int:
    from facelight.jobs import workers
    from facelight.jobs.folder import plan, run_folder
    from facelight.media.files import make_folder
    from facelight.threads import usable_cores

    items = plan(source, args.output, masks)
    task.digest()  # a bad engine or model is refused before anything is made
    make_folder(args.output)
    options.check_outputs(args, args.report)
    outcomes = []
    with ExitStack() as stack:
        if args.ray:
            with options.needing("ray"):
                pool = stack.enter_context(workers.on_ray(args.ray, args.jobs))
        elif (count := min(usable_cores(), len(items))) > 1:
            pool = stack.enter_context(workers.in_processes(count))
        else:
            pool = stack.enter_context(workers.in_this_process())
        bar = stack.enter_context(options.progress(len(items), "photo"))
        for outcome in run_folder(items, args.output, task, pool, args.overwrite):
            outcomes.append(outcome)
            bar.update()
            if outcome.problem:
                with bar.external_write_mode():
                    complain(outcome.problem)

    counts = Counter(outcome.status for outcome in outcomes)
    if args.report:
        _write_report(args.report, outcomes)
    notes = [(counts["skipped"], "done before"), (counts["failed"], "failed")]
    print(
        f"{verb} {len(items) - counts['failed']} of {len(items)} photos "
        f"into {printable(args.output)}" + "".join(f"; {n} {what}" for n, what in notes if n)
    )
    return int(counts["failed"] > 0)


def _write_report(path: Path, outcomes: "list[Outcome]") -> None:
    from facelight.media.files import write_atomically

    photos = [
        {
            "source": str(outcome.item.source),
            "output": None if outcome.problem else str(outcome.item.outputs[0]),
            "status": outcome.status,
            "problem": outcome.problem or None,
        }
        for outcome in sorted(outcomes, key=lambda outcome: outcome.item.source)
    ]
    counts = {s: sum(x.status == s for x in outcomes) for s in ("done", "skipped", "failed")}
    text = json.dumps({"version": REPORT_VERSION, **counts, "photos": photos}, indent=2)
    write_atomically(path, f"{text}\n".encode())
