"""The pages about the result as a whole: its overview, its thresholds and its downloads."""

import math
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import polars as pl
from fastapi import APIRouter, Form, Request, Response

from samewise.tables import export
from samewise.web.rendering import in_app_terms, page
from samewise.web.workspace import Space, check_version, version_of

SIZES_SHOWN = 6  # larger entities share the last bar
MERGED = {"merged": False, "merged_best_guess": True}  # by name: whether doubtful rows are merged too
REPORTS = {"report": True, "report_without_values": False}  # by name: whether it shows records' values

router = APIRouter()


@router.get("/")
def home(request: Request, space: Space) -> Response:
    if not space.has_results:
        return working(request, space) if space.task and not space.task.done else page(request, "upload.html")
    with space.quick.held() as project:
        summary, notes, catalogue = project.summary, project.notes, project.catalogue
    sizes = dict.fromkeys(range(2, SIZES_SHOWN + 1), 0)
    for size, count in catalogue.sizes.items():
        if size > 1:
            sizes[min(size, SIZES_SHOWN)] += count
    return page(request, "overview.html", summary=summary, notes=notes, sizes=sizes)


@router.get("/working")
def working(request: Request, space: Space) -> Response:
    return page(request, "working.html")


@router.post("/update")
def update(space: Space) -> dict[str, str]:
    space.update()
    return {}


@router.get("/status")
def status(space: Space) -> dict[str, object]:
    """Report the work in the background, and whether there are answers that the results lack."""
    task, unseen = space.task, 0
    if space.has_results and (task is None or task.done):
        with space.quick.held() as project:
            unseen = project.unseen_answers
    shown = task and asdict(task) | {"error": in_app_terms(task.error or "")}
    return {"task": shown, "finished": space.finished, "unseen": unseen}


@router.get("/thresholds")
def thresholds(request: Request, space: Space) -> Response:
    with space.quick.held() as project:
        return page(request, "thresholds.html", thresholds=project.thresholds)


@router.get("/thresholds/preview")
def preview(request: Request, space: Space, review_from: float, match_from: float, version: str) -> Response:
    space.catch_up(space.quick)
    with space.quick.held() as project:
        now, then = project.preview(), project.preview(review_from, match_from)
        scores = project.catalogue.scores
    # Sure pairs outnumber doubtful ones by thousands to one, and it is the doubtful that matter here.
    bars = [(count, math.log1p(count) / math.log1p(max(1, *scores))) for count in scores]
    return page(request, "parts/outlook.html", now=now, then=then, bars=bars, version=version)


@router.post("/thresholds")
def apply_thresholds(
    space: Space,
    version: Annotated[str, Form()],
    review_from: Annotated[float | None, Form()] = None,
    match_from: Annotated[float | None, Form()] = None,
) -> dict[str, str]:
    """Apply the two thresholds, or with neither go back to the defaults."""
    with space.quick.held() as project:
        check_version(version, version_of(project.thresholds), "the thresholds have been changed")
    space.change(
        "Applying the thresholds",
        lambda project, progress: project.decide(
            review_from=review_from, match_from=match_from, progress=progress
        ),
    )
    return {}


@router.get("/download")
def downloads(request: Request, space: Space) -> Response:
    with space.quick.held() as project:
        return page(request, "downloads.html", summary=project.summary, sources=project.catalogue.outline)


@router.get("/download/{name}.{suffix}")
def download(
    space: Space, name: str, suffix: Literal["csv", "xlsx", "parquet", "html"], survivor: str = "complete"
) -> Response:
    space.catch_up(space.slow)
    with TemporaryDirectory() as scratch:
        path = Path(scratch, f"download.{suffix}")
        # An export takes in any answer that has come since, and so may save new results.
        with space.writing, space.slow.held() as project:
            if name in REPORTS:
                project.report(path, values=REPORTS[name])
            elif name in MERGED:
                project.merge(path, best_guess=MERGED[name])
            else:
                project.export(path, name, survivor=survivor if name == "survivors" else ())
        if suffix == "csv" and name != "review":  # the review sheet is made safe for a spreadsheet anyway
            export.write_table(pl.read_csv(path, infer_schema=False), path, export.Form())
        headers = {"Content-Disposition": f'attachment; filename="{name}.{suffix}"'}
        return Response(path.read_bytes(), headers=headers, media_type="application/octet-stream")
