site_name: treewright
site_description: Decision trees that people can read, check and put to work.
site_dir: build/site
use_directory_urls: false  # So that the pages also open straight from the disk.
strict: true
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false  # The theme's fonts would come from another host.
  palette:
    primary: teal
  features: [navigation.sections, navigation.footer, content.code.copy, toc.integrate]
extra:
  generator: false
extra_css: [manual.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

hooks: [docs/reference/generate.py]

nav:
  - Five-minute start: index.md
  - Guide:
      - using.md
      - reading.md
      - learners.md
      - pruning.md
      - editing.md
      - judging.md
      - segments.md
      - explaining.md
      - rules.md
      - pictures.md
      - exports.md
      - large-data.md
      - coming-from.md
  - Walk-throughs:
      - walk-throughs/loans.md
      - walk-throughs/regression.md
      - walk-throughs/weather.md
      - walk-throughs/golf.md
      - walk-throughs/iris.md
      - walk-throughs/car.md
      - walk-throughs/adult.md
  - Learners in depth:
      - compact.md
      - c50.md
      - local.md
      - classic.md
      - differences.md
  - Reference:
      - reference/api.md
      - reference/settings.md
      - reference/commands.md
      - reference/details.md
      - model-file.md
      - speed.md
      - platforms.md
  - Development:
      - architecture.md
      - contributing.md
