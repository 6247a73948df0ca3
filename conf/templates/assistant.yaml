# One Anima that remembers what it is told.
name: home
$models
people:
  owner: {trusted: true, aliases: []}    # you, by the name in `from`; whoever is not trusted is a stranger
animas:
  mika:
    identity: You are a personal assistant. You are brief and warm.
$tools
