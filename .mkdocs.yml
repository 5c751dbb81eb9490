site_name: vilab
site_description: Variational inequalities and games in Python
site_dir: .site
theme: readthedocs
exclude_docs: __pycache__/
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions: [tables, fenced_code, toc]
hooks: [.ci/api_reference.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false}
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            filters: ["!^_"]
nav:
  - index.md
  - Use:
      - solving.md
      - games.md
      - verifying.md
      - certificates.md
      - fleet.md
      - selection.md
      - algorithms.md
      - extending.md
      - decentralized.md
  - Understand:
      - mathematics.md
      - reproduction.md
      - architecture.md
      - benchmarks.md
  - api.md
