cases:
  - state: gem.installed
    system: true
    needs: [gem]
    setup: |
      echo 'Gem::Specification.new("tiny", "1.0") { |s| s.summary = s.author = "x" }' >tiny.gemspec
      gem build tiny.gemspec -o /tiny-1.0.gem; echo 'install: --local' >/etc/gemrc
    args: {name: tiny, version: '>= 1'}
    check: gem list -i tiny
  - state: gem.removed
    system: true
    needs: [gem]
    setup: |
      echo 'Gem::Specification.new("tiny", "1.0") { |s| s.summary = s.author = "x" }' >tiny.gemspec
      gem build tiny.gemspec; gem install --local tiny-1.0.gem
    args: {name: tiny}
    check: '! gem list -i tiny'
