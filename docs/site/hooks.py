"""What the site adds to the Markdown: the live gallery, the schema, and linked source files."""

from __future__ import annotations

import json
import posixpath
import re
import tempfile
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import partsort
from partsort.jobs.source import Source
from partsort.scene.toml.schema import json_schema
from partsort.viz.page import export_for_web

ROOT = Path(__file__).parents[2]
SCENES = sorted(Path(partsort.__file__).parent.glob("scenes/*.toml"))
LINK = re.compile(r"(?<=\]\()\.\./[^)#]+")


def _outside_the_docs(link: str, page: File) -> str | None:
    """The path from the top of the repository, if the link leaves the folder of docs."""
    path = posixpath.normpath(posixpath.join("docs", posixpath.dirname(page.src_uri), link))
    return None if path.startswith("docs/") else path


def _on_site(path: str) -> str:
    """Source is served as text, which a browser shows. A notebook is for downloading."""
    return f"source/{path}" if path.endswith(".ipynb") else f"source/{path}.txt"


def _playing_page(path: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        source = Source(path)
        (order,) = source.choose_orders([None], {})
        export_for_web(source, order, Path(folder))
        return Path(folder, "index.html").read_bytes()


def on_files(files: Files, config: MkDocsConfig) -> Files:
    linked = {
        _outside_the_docs(link, page)
        for page in files.documentation_pages()
        for link in LINK.findall(page.content_string)
    }
    added = {_on_site(path): (ROOT / path).read_bytes() for path in filter(None, linked)}
    added |= {f"live/{path.stem}.html": _playing_page(path) for path in SCENES}
    added["scene.schema.json"] = json.dumps(json_schema(), indent=1).encode()
    for name, content in added.items():
        files.append(File.generated(config, name, content=content))
    return files


def _live_gallery() -> str:
    """One stage, since a browser allows few WebGL contexts and each scene keeps one busy."""
    links = (f'<a href="live/{path.stem}.html" target="stage">{path.stem}</a>' for path in SCENES)
    stage = '<iframe class="live" name="stage" src="live/campfire.html" allowfullscreen></iframe>'
    return f"<p>Play: {' · '.join(links)}</p>\n\n{stage}"


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    def relinked(link: re.Match[str]) -> str:
        path = _outside_the_docs(link[0], page.file)
        return "../" * page.file.src_uri.count("/") + _on_site(path) if path else link[0]

    return LINK.sub(relinked, markdown).replace("<!-- live -->", _live_gallery())
