"""The Sphinx configuration. The build uses no network."""

from importlib.metadata import version as get_version

project = "nsbm"
release = get_version("nsbm")

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

# The guide links to headings by the anchors that GitHub gives them.
myst_heading_anchors = 3

default_role = "literal"
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"
# An attribute may be both listed in its class's docstring and documented as a property.
napoleon_use_ivar = True
# Types are plain text, so that a shape such as (n_blocks,) is not read as a cross-reference.
napoleon_use_param = False
napoleon_use_rtype = False

html_show_copyright = False
html_theme_options = {"page_width": "1200px", "body_max_width": "none"}
