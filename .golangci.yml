version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    revive:
      rules:
        - name: context-as-argument
        - name: error-return
        - name: error-strings
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: var-naming
    # The model, the implementation and the invariants share only vocabulary.
    # A trailing $ matches the package itself and nothing below it.
    depguard:
      rules:
        protocol:
          files: ["${config-path}/model/protocol/*.go", "!$test"]
          deny: [{pkg: bridgecheck/, desc: the vocabulary imports nothing}]
        model:
          files: ["${config-path}/model/*.go", "!$test"]
          list-mode: lax
          allow: [bridgecheck/model/protocol]
          deny: [{pkg: bridgecheck/, desc: the model imports only the vocabulary}]
        impl:
          files: ["${config-path}/impl/**", "${config-path}/cmd/bridge/**", "!$test"]
          list-mode: lax
          allow: [bridgecheck/model/protocol, bridgecheck/impl]
          deny: [{pkg: bridgecheck/, desc: bridge links none of the harness}]
        properties:
          files: ["${config-path}/properties/**", "!$test"]
          list-mode: lax
          allow: [bridgecheck/model/protocol, bridgecheck/properties]
          deny: [{pkg: bridgecheck/, desc: invariants import only the vocabulary}]
        scenarios:
          files: ["${config-path}/scenarios/**", "!$test"]
          deny: [{pkg: bridgecheck/, desc: the text format knows no protocol}]
        engine:
          files: ["${config-path}/sim/engine/**", "!$test"]
          list-mode: lax
          allow: [bridgecheck/scenarios, bridgecheck/reports, bridgecheck/sim/engine]
          deny: [{pkg: bridgecheck/, desc: "the engine knows no protocol, so it imports neither model nor impl"}]
        reports:
          files: ["${config-path}/reports/**", "!$test"]
          deny: [{pkg: bridgecheck/, desc: "reports know no protocol, and the engine imports them"}]
        rapid:
          files: ["!$test", "!**/internal/bench/**"]
          deny: [{pkg: pgregory.net/rapid, desc: it registers flags and needs testing.Init}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
