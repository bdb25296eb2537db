# The site shares the default theme's parts. site/layouts/ and this style sheet give it its own look.
stylesheets: [/assets/site.css]
