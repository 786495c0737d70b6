site_name: Homelab bench
# The site's public address, for link previews, the sitemap and the feed.
site_url: !ENV [SITE_URL, ""]
docs_dir: site_src

plugins:
  - search:
      # Splits names such as qwen3:8b and Q4_K_M, so that any part finds them.
      separator: '[\s\-_:/,()]+'
      pipeline: []
  - bench:
      # en, tr or both. The first is at the site's root, the second under its own prefix.
      languages: [en]

theme:
  name: material
  custom_dir: overrides
  font: false # Material would load its fonts from Google.
  favicon: assets/icon.svg
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom

markdown_extensions:
  - admonition
