site_name: aebano_widgets
site_description: See and hear why an audio classifier decided what it did.
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
markdown_extensions:
  - tables
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            members_order: source
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
hooks: [scripts/docs_hooks.py]
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - tutorials.md
  - Tasks:
      - explorer.md
      - explaining.md
      - sharing.md
      - command-line.md
      - your-model.md
      - recordings.md
      - comparing.md
      - faithfulness.md
      - robustness.md
      - survey.md
      - datasets.md
      - training.md
      - edges.md
  - Reference:
      - api.md
      - sounds.md
      - methods.md
      - model-card.md
      - performance.md
      - limits.md
      - hosts.md
  - Inside:
      - architecture.md
      - protocol.md
