# A GitHub Actions job that fails a pull request if its kernel takes over 2% more energy than the base branch's.
# Save it as .github/workflows/energy.yml, with gate.py and phases.py at the top of the repository.
# The runner needs a GPU to itself, flipwatt, PyTorch and gh. It runs the pull request's code, so forks are left out.
name: energy
on:
  pull_request:
    paths: [rmsnorm.py]
permissions:
  contents: read
  pull-requests: write
jobs:
  gate:
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux]
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge and its parents
          persist-credentials: false
      - name: Measure
        run: |
          git show HEAD^1:rmsnorm.py > old.py
          flipwatt measure --cmd old='python3 gate.py old.py' --cmd new='python3 gate.py rmsnorm.py' \
            --threshold 2% --temp off --rounds 4 --warmup 1 --max-time 2min \
            --out "$RUNNER_TEMP/energy" --format markdown > comment.md
      - name: Comment
        if: ${{ !cancelled() }}
        run: '[ ! -s comment.md ] || gh pr comment "$NUMBER" --body-file comment.md'
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
