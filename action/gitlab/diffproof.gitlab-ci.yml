# The plain include. Set DIFFPROOF_SOURCE and DIFFPROOF_REF, and any others of docs/ci.md.
diffproof:
  stage: test
  image: python:3.13
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # GitLab shows a Code Quality report only beside one from the target branch.
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - own="$(mktemp -d)"
    - git init --quiet "$own/source"
    - git -C "$own/source" fetch --quiet --depth=1 -- "${DIFFPROOF_SOURCE:?}" "${DIFFPROOF_REF:?}"
    - git -C "$own/source" checkout --quiet --detach FETCH_HEAD
    - python3 -I "$own/source/action/install.py" "$own/env"
    - '"$own/env/bin/python" -I -m diffproof ci'
  artifacts:
    when: always
    paths: [diffproof-report.json, diffproof-report.html]
    reports:
      codequality: gl-code-quality-report.json
