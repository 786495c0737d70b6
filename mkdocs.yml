site_name: Homelab bench
# The site's public address, for link previews, the sitemap and the feed.
site_url: !ENV [SITE_URL, ""]
docs_dir: site_src

plugins:
  - bench:
      # en, tr or both. The first is at the site's root, the second under its own prefix.
      languages: [en]
      # Where readers can get bench, to repeat your measurements.
      # source: https://example.org/homelab-bench

theme:
  name: material
  custom_dir: overrides
  font: false # Material would load its fonts from Google.
  favicon: assets/icon.svg
  palette: # The site follows the reader's device. Its colours are in overrides/assets/look.css.
    scheme: default
    primary: custom
    accent: custom

markdown_extensions:
  - admonition
  - footnotes
  - toc:
      permalink: "#"
