# Zensical builds the manual from this file.
site_name: RNF Audit
exclude_docs: "*.py"
theme:
  font: false  # the site asks nothing of other hosts
  palette: { primary: deep purple }
  features: [navigation.sections, content.code.copy]
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true, slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } }
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Start: index.md
  - Tutorials: [numbers.md, grades.md, classes.md]
  - How to: [review.md, teams.md, gamma.md, export.md, training.md, sources.md, versions.md, sharing.md]
  - Reference: [files.md, outputs.md, commands.md, python.md]
  - Background: [method.md, benchmarks.md, paper.md]
  - Development: [extending.md, architecture.md]
