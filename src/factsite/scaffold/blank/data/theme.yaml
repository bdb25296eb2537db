# The look of the default theme. Every key is optional.

logo: /favicon.svg # The URL path of a file in site/static/ or content/.
accent: "#1c6b45"

# repository: https://github.com/OWNER/NAME
# edit_url: https://github.com/OWNER/NAME/edit/main/content/{path}
