version: "2"
run:
  build-tags: [integration, chaos, deploy]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nilerr, nilnil, revive, unconvert, unparam, usestdlibvars]
  settings:
    revive:
      enable-default-rules: true
      rules:
        - name: empty-block # A loop can do all its work in its condition.
          disabled: true
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
