class Space: pass
class Landscape: pass
