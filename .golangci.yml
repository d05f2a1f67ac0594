version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - misspell
    - nilerr
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (*database/sql.Rows).Close
        - (*database/sql.Tx).Rollback
  exclusions:
    rules:
      # Test helpers close bodies in t.Cleanup, which this linter cannot follow.
      - path: _test\.go
        linters: [bodyclose]
formatters:
  enable:
    - gofmt
