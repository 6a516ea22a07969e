site_name: partsort
site_description: Exact particle births and stable draw orders, on NumPy arrays
site_dir: out/manual
use_directory_urls: false  # so that the site also opens from a disk
exclude_docs: |
  /site/*.py
  __pycache__
hooks: [docs/site/hooks.py]
extra_css: [site/extra.css]

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: black
      accent: deep orange
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: black
      accent: deep orange

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }  # as code hosts do
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            # Types are in the signatures, and one paragraph may describe several parameters.
            docstring_options: { warnings: false }
            extensions: [docs/site/values.py, docs/site/verbs.py]
            filters: public
            inherited_members: true
            members_order: __all__
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Particles:
      - emission.md
      - looks.md
      - particle-order.md
      - sort-keys.md
      - pictures.md
  - Pipelines:
      - files.md
      - formats.md
      - blender.md
  - Engines:
      - embedding.md
      - web.md
      - testing.md
      - engines.md
  - Reference:
      - reference/partsort.md
      - reference/io.md
      - reference/viz.md
      - reference/blender.md
      - reference/testing.md
      - reference/commands.md
      - reference/scene-file.md
      - pscene.md
      - guarantees.md
      - performance.md
      - architecture.md
