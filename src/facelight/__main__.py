from facelight.cli import main

raise SystemExit(main())
