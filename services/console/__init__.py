"""The web console and the JSON API: routes, templates and sign-in, on top of api.Client."""
