"""The results, as files."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import polars as pl
from fastapi import APIRouter, HTTPException, Request, Response

from samewise.project.project import Project
from samewise.tables.export import write_table
from samewise.web.rendering import page
from samewise.web.workspace import Space

TABLES: dict[str, Callable[[Project], pl.DataFrame]] = {
    "entities": lambda project: project.entities,
    "merged": lambda project: project.merge().table,
    "merged_best_guess": lambda project: project.merge(best_guess=True).table,
    "joined": lambda project: project.joined,
    "unmatched_left": lambda project: project.unmatched_left,
    "unmatched_right": lambda project: project.unmatched_right,
    "pairs": lambda project: project.pairs,
}
REPORTS = {"report": True, "report_without_values": False}

router = APIRouter(prefix="/download")


@router.get("")
def downloads(request: Request, space: Space) -> Response:
    with space.quick.held() as project:
        return page(request, "downloads.html", summary=project.summary)


@router.get("/{name}.{suffix}")
def download(space: Space, name: str, suffix: Literal["csv", "xlsx", "parquet", "html"]) -> Response:
    if name not in (REPORTS if suffix == "html" else TABLES):
        raise HTTPException(404, "there is no such file")
    space.catch_up(space.slow)
    with TemporaryDirectory() as scratch:
        path = Path(scratch, f"{name}.{suffix}")
        if suffix == "html":
            with space.slow.held() as project:
                project.report(path, values=REPORTS[name])
        else:
            # Merging takes in any answer that has come since, and so may save new results.
            with space.writing, space.slow.held() as project:
                table = TABLES[name](project)
            write_table(table, path)
        headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
        return Response(path.read_bytes(), headers=headers, media_type="application/octet-stream")
