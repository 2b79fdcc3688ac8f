from edgebss.cli.main import main

raise SystemExit(main())
