site_name: mixscout
theme: readthedocs
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            inherited_members: true
            filters: ["!^_"]
            heading_level: 2
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
nav:
  - Start: index.md
  - worked-frame.md
  - worked-cells.md
  - worked-embeddings.md
  - gallery.md
  - clustering.md
  - mixtures.md
  - latent-classes.md
  - kmeans.md
  - classifiers.md
  - everyday.md
  - trust.md
  - large-data.md
  - wide-data.md
  - migrating.md
  - cpp.md
  - saved-files.md
  - methods.md
  - benchmarks.md
  - limits.md
  - api.md
  - contributing.md
